#include "collect/code/code_counts.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "collect/code/hot_code.h"
#include "collect/code/locations.h"
#include "collect/code/module_counts.h"
#include "collect/code/waiting_counts.h"
#include "collect/simulation/access_rows.h"
#include "symbols/module_parts.h"
#include "symbols/range_index.h"

enum {
    SHARE_WORTH_LINES = 100, // one part in this many
    NEGLIGIBLE_COST_NS = 2000000,
};

struct code_counts {
    ARRAY(struct module_counts *) modules;
    struct map index_by_module;
    struct map class_by_hash;
    struct simulated_sum simulated; // of all modules
    struct data_tally data;
    struct arena arena;
};

struct code_counts *code_counts_create(void)
{
    return memory_zeroed(1, sizeof(struct code_counts));
}

void code_counts_destroy(struct code_counts *counts)
{
    if (!counts)
        return;
    array_for_each (executed, &counts->modules) {
        array_deinit(&(*executed)->entries);
        simulated_code_deinit(&(*executed)->simulated);
    }
    array_deinit(&counts->modules);
    map_deinit(&counts->index_by_module);
    map_deinit(&counts->class_by_hash);
    data_tally_deinit(&counts->data);
    arena_deinit(&counts->arena);
    free(counts);
}

static const struct instruction_class *intern_class(struct code_counts *counts,
                                                    const struct instruction_class *class)
{
    uint64_t words[2];
    memcpy(words, class, sizeof words);
    for (uint64_t key = words[0] * UINT64_C(0x9e3779b97f4a7c15) + words[1];; key++) {
        uint64_t *known = map_insert(&counts->class_by_hash, key, NULL);
        if (!*known)
            *known = (uintptr_t)memcpy(arena_zeroed(&counts->arena, 1, sizeof *class), class,
                                       sizeof *class);
        if (!memcmp((const void *)*known, class, sizeof *class))
            return (const struct instruction_class *)*known;
    }
}

static struct module_counts *counts_of_module(struct code_counts *counts, struct module *module)
{
    uint64_t *known = map_insert(&counts->index_by_module, (uintptr_t)module, NULL);
    if (!*known) {
        struct module_counts *executed = arena_zeroed(&counts->arena, 1, sizeof *executed);
        executed->module = module;
        *array_push(&counts->modules) = executed;
        *known = (uintptr_t)executed;
    }
    struct module_counts *executed = (struct module_counts *)*known;
    module_counts_settle(executed);
    return executed;
}

// Stretches of the ledger's blocks that follow each other in memory, by their address. Names and
// lines are far cheaper to look up in that order than in the one in which the code first ran. A
// range's length is in blocks, and its value is the index of the first.
static struct range_index stretches_of(const struct ledger_counts *ledger)
{
    struct range_index stretches = {0};
    const struct executed_block *all = ledger->blocks.items;
    for (size_t first = 0, end = 1; first < ledger->blocks.count; first = end++) {
        while (end < ledger->blocks.count && all[end].module == all[first].module &&
               all[end].address - all[end - 1].address == all[end - 1].size)
            end++;
        // Only a damaged ledger has addresses so high that the range would wrap.
        uint64_t start = MIN_OF(all[first].address, UINT64_MAX / 2);
        range_index_add(&stretches, start, start + end - first, (uint32_t)first);
    }
    range_index_sort(&stretches);
    return stretches;
}

// One ledger, while it is added.
struct source {
    const struct ledger_reader *reader;
    const struct generated_code *generated;
    const struct ledger_counts *ledger;
    const struct instruction_class **classes;  // by the ledger's numbers
    ARRAY(struct counted_instruction) entries; // of the block at hand
};

static void add_block(struct module_counts *executed, struct source *source,
                      const struct executed_block *block)
{
    // A block of generated code may lie in several pieces, each with its own offsets.
    bool is_in_file = !source->reader->modules.items[block->module].is_generated;
    uint64_t start = generated_code_offset(source->generated, block->module, block->address);
    source->entries.count = 0;
    struct counted_instruction *entries = array_extend(&source->entries, block->count);
    const struct ledger_instruction *code = &source->ledger->instructions.items[block->first];
    for (uint64_t i = 0, done = 0; i < block->count; done += code[i++].length)
        entries[i] = (struct counted_instruction){
            .offset = is_in_file ? start + done
                                 : generated_code_offset(source->generated, block->module,
                                                         block->address + done),
            .length = code[i].length,
            .executions = block->executions,
            .class = source->classes[code[i].class],
        };
    entries[block->count - 1].units = block->units;
    module_counts_add(executed, entries, block->count);
}

void code_counts_add(struct code_counts *counts, const struct ledger_reader *reader,
                     const struct generated_code *generated, const struct ledger_counts *ledger,
                     const struct ledger_estimates *estimates)
{
    CLEANUP_FREE const struct instruction_class **classes =
        memory_zeroed(reader->classes.count + 1, sizeof(void *));
    for (size_t i = 0; i < reader->classes.count; i++)
        classes[i] = intern_class(counts, &reader->classes.items[i]);
    CLEANUP_FREE size_t *sizes = memory_zeroed(reader->modules.count, sizeof *sizes);
    array_for_each (block, &ledger->blocks)
        sizes[block->module] += block->count;
    CLEANUP_FREE struct module_counts **modules =
        memory_zeroed(reader->modules.count + 1, sizeof(void *));
    struct source source = {reader, generated, ledger, classes, {0}};
    CLEANUP(range_index_deinit) struct range_index stretches = stretches_of(ledger);
    array_for_each (stretch, &stretches.ranges) {
        const struct executed_block *first = &ledger->blocks.items[stretch->value];
        uint32_t module = first->module;
        if (!modules[module]) {
            modules[module] = counts_of_module(counts, generated_code_module(generated, module));
            module_counts_reserve(modules[module], sizes[module]);
        }
        for (size_t i = 0; i < stretch->end - stretch->start; i++)
            add_block(modules[module], &source, &first[i]);
    }
    array_deinit(&source.entries);
    simulated_sum_add(&counts->simulated, &estimates->total, 1);
    data_tally_add(&counts->data, generated, reader, estimates);
    array_for_each (estimate, &estimates->instructions) {
        if (modules[estimate->module])
            simulated_code_add(
                &modules[estimate->module]->simulated,
                generated_code_offset(generated, estimate->module, estimate->address), estimate);
    }
}

double code_counts_burst_share(void *counts, struct module *module, uint64_t offset)
{
    const uint64_t *known =
        map_find(&((struct code_counts *)counts)->index_by_module, (uintptr_t)module);
    return known ? simulated_code_burst_share(&((struct module_counts *)*known)->simulated, offset)
                 : 0;
}

struct weight {
    uint64_t instructions;
    uint64_t flops;
};

// Lines may cost about a nanosecond for each instruction that the module ran.
static void want_lines(const struct module_counts *executed, struct weight total)
{
    struct weight own = {executed->instructions, executed->flops};
    bool is_hot = own.instructions >= total.instructions / SHARE_WORTH_LINES ||
                  (own.flops && own.flops >= total.flops / SHARE_WORTH_LINES);
    if (is_hot)
        module_want_lines_within(executed->module, NEGLIGIBLE_COST_NS + own.instructions);
    else if (own.flops && module_lines_cost_ns(executed->module) <= NEGLIGIBLE_COST_NS)
        module_want_lines(executed->module);
}

void code_counts_want_lines(const struct code_counts *counts)
{
    struct weight total = {0};
    array_for_each (executed, &counts->modules) {
        total.instructions += (*executed)->instructions;
        total.flops += (*executed)->flops;
    }
    array_for_each (executed, &counts->modules)
        want_lines(*executed, total);
    data_rows_want_lines(&counts->data, &counts->simulated);
}

// Entries in a row that have one place and activity.
struct stretch {
    uint32_t first;
    uint32_t count;
    uint32_t earlier; // one more than the index of the group's stretch before it, or 0
};

// The stretches of one place and activity, as a list, so that one set of counts serves all in turn.
struct group {
    const struct code_place *place;
    uint32_t last; // one more than a stretch's index, or 0
};

struct grouping {
    ARRAY(struct stretch) stretches;
    ARRAY(struct group) groups; // two for each place: working, then waiting
};

static void grouping_deinit(struct grouping *grouping)
{
    array_deinit(&grouping->stretches);
    array_deinit(&grouping->groups);
}

static void add_stretch(struct grouping *grouping, const struct code_place *place, bool waiting,
                        size_t first, size_t count)
{
    size_t number = 2 * (size_t)place->number + waiting;
    while (grouping->groups.count <= number)
        array_push(&grouping->groups);
    struct group *group = &grouping->groups.items[number];
    *array_push(&grouping->stretches) =
        (struct stretch){(uint32_t)first, (uint32_t)count, group->last};
    *group = (struct group){place, (uint32_t)grouping->stretches.count};
}

static void group_entries(struct grouping *grouping, const struct module_counts *executed,
                          struct code_use *use)
{
    CLEANUP_FREE bool *waiting = NULL; // most modules have no code of a parallel runtime
    struct module_use *module = code_use_add_module(use, executed);
    for (size_t first = 0, count, next_span = 0; first < executed->entries.count; first += count) {
        // In the same pass, since looking up the function that was just looked up costs nothing.
        while (next_span <= first)
            next_span += code_use_add_span(use, module, executed, next_span);
        uint64_t offset = executed->entries.items[first].offset, reach;
        const struct code_place *place = module_place_with_reach(executed->module, offset, &reach);
        count = MIN_OF(module_counts_within(executed, first, reach), next_span - first);
        if (!waiting && module_is_runtime_at(executed->module, offset))
            waiting = waiting_entries(executed);
        const bool *change = waiting ? memchr(&waiting[first], !waiting[first], count) : NULL;
        count = change ? (size_t)(change - &waiting[first]) : count;
        add_stretch(grouping, place, waiting && waiting[first], first, count);
    }
}

static void write_group(const struct module_counts *executed, const struct grouping *grouping,
                        size_t number, struct profile_writer *writer)
{
    const struct group *group = &grouping->groups.items[number];
    struct exact_counts sum = {0};
    struct simulated_sum simulated = {0};
    bool is_simulated = false;
    for (uint32_t next = group->last; next;) {
        const struct stretch *stretch = &grouping->stretches.items[next - 1];
        const struct counted_instruction *entry = &executed->entries.items[stretch->first];
        for (uint32_t i = 0; i < stretch->count; i++, entry++) {
            counted_instruction_add_to(entry, &sum);
            if (executed->simulated.instructions.count)
                is_simulated |= simulated_code_add_to(&executed->simulated, entry->offset,
                                                      entry->class, entry->executions, &simulated);
        }
        next = stretch->earlier;
    }
    profile_id location =
        location_with_counts(writer, executed->module, group->place, number % 2, &sum);
    if (is_simulated)
        simulated_sum_write_for_code(&simulated, writer, PROFILE_TABLE_location_count, location);
}

static void write_locations(const struct module_counts *executed, struct code_use *use,
                            struct profile_writer *writer)
{
    CLEANUP(grouping_deinit) struct grouping grouping = {0};
    group_entries(&grouping, executed, use);
    for (size_t number = 0; number < grouping.groups.count; number++)
        if (grouping.groups.items[number].place)
            write_group(executed, &grouping, number, writer);
}

void code_counts_write(const struct code_counts *counts, const struct sampler *sampler,
                       const struct source_choice *sources, struct profile_writer *writer)
{
    CLEANUP(code_samples_deinit) struct code_samples samples;
    code_samples_init(&samples, sampler);
    CLEANUP(code_use_deinit) struct code_use use;
    code_use_init(&use, &samples);
    CLEANUP(data_rows_deinit) struct data_rows objects;
    data_rows_init(&objects, &counts->data, &counts->simulated, sources, writer);
    array_for_each (executed, &counts->modules) {
        write_locations(*executed, &use, writer);
        access_rows_write(&(*executed)->simulated, (*executed)->module, &counts->simulated,
                          &objects, writer);
    }
    hot_code_write(&use, sources, writer);
}
