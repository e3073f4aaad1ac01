#include "collect/code/loop_rows.h"

#include "base/cleanup.h"
#include "collect/code/locations.h"
#include "collect/code/loop_source.h"

struct place_weight {
    const struct code_place *place;
    uint64_t flops;
    uint64_t instructions; // or sampled time, where there are no counts
};

// What is summed for one compiled loop, without the loops inside it but for `total_ns`.
struct loop_sum {
    struct exact_counts counts;
    struct simulated_sum simulated;
    uint64_t total_ns;
    bool has_sampled_counts; // in it, or in a loop inside it
    ARRAY(struct place_weight) places;
    struct map place_indexes;
    profile_id source_loop;
};

static uint32_t loop_at(const struct loop_nest *nest, uint64_t offset)
{
    uint32_t index = control_flow_find(&nest->flow, module_address(nest->flow.module, offset));
    return index == NO_INDEX ? NO_INDEX : nest->loop_of[nest->flow.instructions.items[index].block];
}

static void weigh_place(struct loop_sum *sum, const struct code_place *place, uint64_t flops,
                        uint64_t instructions)
{
    uint64_t *number = map_insert(&sum->place_indexes, place->number, NULL);
    if (!*number) {
        array_push(&sum->places)->place = place;
        *number = sum->places.count;
    }
    sum->places.items[*number - 1].flops += flops;
    sum->places.items[*number - 1].instructions += instructions;
}

static void add_counts(const struct loop_nest *nest, const struct function_use *piece,
                       struct loop_sum *sums)
{
    for_each_counted (entry, piece) {
        uint32_t loop = loop_at(nest, entry->offset);
        if (loop == NO_INDEX)
            continue;
        counted_instruction_add_to(entry, &sums[loop].counts);
        simulated_code_add_to(piece->module->simulated, entry->offset, entry->class,
                              entry->executions, &sums[loop].simulated);
        weigh_place(&sums[loop], module_place(nest->flow.module, entry->offset),
                    counted_instruction_flops(entry), entry->executions);
    }
}

// Whether a frame further out is in the loop too, and so already has this frame's time.
static bool is_reentered(const struct loop_nest *nest, const struct code_use *use, uint32_t frame,
                         uint32_t loop)
{
    const struct sampled_frame *frames = use->samples->frames.items;
    while ((frame = frames[frame].caller)) {
        array_for_each (piece, &nest->flow.pieces) {
            uint32_t outer = use->function_of_frame[frame] == *piece
                                 ? loop_at(nest, frames[frame].offset)
                                 : NO_INDEX;
            if (outer >= loop && outer <= nest->loops.items[loop].last_inside)
                return true;
        }
    }
    return false;
}

static void add_time(const struct loop_nest *nest, const struct code_use *use, uint32_t index,
                     struct loop_sum *sums)
{
    const struct sampled_frame *frame = &use->samples->frames.items[index];
    uint32_t loop = loop_at(nest, frame->offset);
    if (loop != NO_INDEX && !nest->flow.is_counted)
        weigh_place(&sums[loop], module_place(frame->module, frame->offset), 0, frame->total_ns);
    for (; loop != NO_INDEX && !is_reentered(nest, use, index, loop);
         loop = nest->loops.items[loop].parent)
        sums[loop].total_ns += frame->total_ns;
}

// A counter's samples come apart from those of time, and may meet a loop that these have missed.
static void note_sampled_counts(const struct loop_nest *nest, const struct function_use *piece,
                                struct loop_sum *sums)
{
    array_for_each (count, &piece->sampled_counts) {
        for (uint32_t loop = loop_at(nest, (*count)->offset); loop != NO_INDEX;
             loop = nest->loops.items[loop].parent)
            sums[loop].has_sampled_counts = true;
    }
}

static const struct code_place *busiest_place(const struct loop_sum *sum,
                                              const struct compiled_loop *loop)
{
    struct place_weight best = {.place = loop->source.place};
    array_for_each (weight, &sum->places)
        if ((COMPARE(weight->flops, best.flops)
                 ?: COMPARE(weight->instructions, best.instructions)) > 0)
            best = *weight;
    return best.place;
}

static uint64_t address_of(const struct loop_nest *nest, const struct compiled_loop *loop)
{
    array_for_each (block, &loop->blocks)
        for_each_instruction_of (instruction, &nest->flow, *block)
            return instruction->step.address;
    return 0;
}

// Each use of an algorithm such as std::accumulate is a loop of its own to the user.
static profile_id location_of_use(const struct loop_source *source, struct module *module,
                                  struct profile_writer *writer)
{
    if (!is_system_header(source->file))
        return 0;
    for (uint32_t i = source->place->count - source->depth; i < source->place->count; i++)
        if (!is_system_header(source->place->frames[i].line_file))
            return location_of_frame(writer, module, source->place, i);
    return 0;
}

static profile_id write_source_loop(const struct loop_nest *nest, const struct compiled_loop *loop,
                                    struct profile_writer *writer)
{
    const struct loop_source *source = &loop->source;
    struct module *module = nest->flow.module;
    struct profile_loop row = {
        .function = function_of_frame(writer, module, loop_source_frame(source)),
        .file = source->line ? profile_intern_file(writer, source->file) : 0,
        .line = source->line,
        .last_line = source->last_line,
        .level = source->level,
        .used_at = location_of_use(source, module, writer),
        .address = source->line ? 0 : address_of(nest, loop),
    };
    return profile_intern_loop(writer, &row);
}

// Code that never ran does not split a range.
static void write_ranges(const struct loop_nest *nest, const profile_id *ids,
                         struct profile_writer *writer)
{
    const struct control_flow *flow = &nest->flow;
    struct profile_loop_range range = {0};
    const struct function *function = flow->pieces.items[0]->function;
    bool was_in_function = false;
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        const struct flow_instruction *last = control_flow_last(flow, block);
        if (!last || !flow->blocks.items[block].is_live)
            continue;
        uint64_t start = flow->instructions.items[flow->blocks.items[block].first].step.address;
        bool is_in_function = start >= function->start && start < function->end;
        profile_id id = nest->loop_of[block] == NO_INDEX ? 0 : ids[nest->loop_of[block]];
        if (id != range.compiled_loop || is_in_function != was_in_function) {
            if (range.compiled_loop)
                profile_add_loop_range(writer, &range);
            range = (struct profile_loop_range){.compiled_loop = id, .start_address = start};
        }
        range.end_address = last->step.address + last->step.length;
        was_in_function = is_in_function;
    }
    if (range.compiled_loop)
        profile_add_loop_range(writer, &range);
}

static profile_id write_loop(const struct loop_nest *nest, const struct compiled_loop *loop,
                             profile_id parent, struct loop_sum *sum, struct profile_writer *writer)
{
    sum->source_loop = write_source_loop(nest, loop, writer);
    for (enum exact_quantity quantity = 0; quantity < EXACT_QUANTITY_COUNT; quantity++)
        profile_add_loop_count(writer, sum->source_loop, 0,
                               &(struct profile_count){.quantity = exact_quantity_name(quantity),
                                                       .value = sum->counts.of[quantity],
                                                       .source = "exact"});
    simulated_sum_write_for_code(&sum->simulated, writer, PROFILE_TABLE_loop_count,
                                 sum->source_loop);
    struct profile_compiled_loop row = {
        .loop = sum->source_loop,
        .parent = parent,
        .address = address_of(nest, loop),
        .busiest = location_of_place(writer, nest->flow.module, busiest_place(sum, loop), false),
        .is_counted = nest->flow.is_counted,
        .entries = loop->entries,
        .iterations = loop->iterations,
        .source_entries = loop->source_entries,
        .has_total = true,
        .total_ns = sum->total_ns,
    };
    return profile_add_compiled_loop(writer, &row);
}

static void write_sampled_counts(const struct loop_nest *nest, const struct function_use *piece,
                                 const struct loop_sum *sums, struct profile_writer *writer)
{
    array_for_each (count, &piece->sampled_counts) {
        uint32_t loop = loop_at(nest, (*count)->offset);
        if (loop != NO_INDEX)
            profile_add_loop_count(writer, sums[loop].source_loop, 0,
                                   &(struct profile_count){.quantity = (*count)->quantity,
                                                           .value = (*count)->value,
                                                           .source = "sampled"});
    }
}

profile_id *loop_rows_write(const struct loop_nest *nest, const struct code_use *use,
                            struct profile_writer *writer)
{
    size_t count = nest->loops.count;
    profile_id *ids = memory_zeroed(count + 1, sizeof *ids);
    if (!count)
        return ids;
    CLEANUP_FREE struct loop_sum *sums = memory_zeroed(count, sizeof *sums);
    array_for_each (piece, &nest->flow.pieces) {
        add_counts(nest, *piece, sums);
        note_sampled_counts(nest, *piece, sums);
        array_for_each (frame, &(*piece)->frames)
            add_time(nest, use, *frame, sums);
    }
    for (size_t i = 0; i < count; i++) {
        const struct compiled_loop *loop = &nest->loops.items[i];
        // Without counts, a loop that no sample met may never have run.
        if (nest->flow.is_counted || sums[i].total_ns || sums[i].has_sampled_counts)
            ids[i] = write_loop(nest, loop, loop->parent == NO_INDEX ? 0 : ids[loop->parent],
                                &sums[i], writer);
        array_deinit(&sums[i].places);
        map_deinit(&sums[i].place_indexes);
    }
    write_ranges(nest, ids, writer);
    array_for_each (piece, &nest->flow.pieces)
        write_sampled_counts(nest, *piece, sums, writer);
    return ids;
}

void loop_rows_write_coverage(const struct loop_nest *nest, bool has_instructions,
                              struct profile_writer *writer)
{
    struct module *module = nest->flow.module;
    array_for_each (piece, &nest->flow.pieces) {
        if (!(*piece)->counted.count)
            continue;
        const struct code_place *place =
            module_place(module, (*piece)->counted.items->items->offset);
        uint64_t executions = (*piece)->weight.instructions;
        struct profile_function_coverage row = {
            .function = function_of_frame(writer, module, &place->frames[place->count - 1]),
            .by_loops = executions,
            .by_instructions = has_instructions ? executions : 0,
        };
        profile_add_function_coverage(writer, &row);
    }
}
