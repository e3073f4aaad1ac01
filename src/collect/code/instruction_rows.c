#include "collect/code/instruction_rows.h"

#include "base/cleanup.h"
#include "collect/code/locations.h"
#include "symbols/module_parts.h"

enum {
    // Of a longer function, such as an interpreter's, only the hot blocks are kept,
    LONGEST_WHOLE_FUNCTION = 1000, // instructions
    BLOCK_SHARE = 10000,           // one part in this many of the run
    // and all blocks of its hot loops, since a model of the core needs the whole of an iteration.
    LOOP_SHARE = 200,
    LONGEST_WHOLE_LOOP = 2000,
};

struct heat {
    uint64_t length; // instructions
    uint64_t executions;
    uint64_t self_ns;
};

static void heat_add(struct heat *sum, struct heat part)
{
    sum->length += part.length;
    sum->executions += part.executions;
    sum->self_ns += part.self_ns;
}

static bool is_hot(struct heat heat, const struct code_weight *run, uint64_t share)
{
    return heat.executions > run->instructions / share || heat.self_ns > run->self_ns / share;
}

static struct heat *heat_of_blocks(const struct control_flow *flow, const struct code_use *use)
{
    struct heat *heats = memory_zeroed(flow->blocks.count + 1, sizeof *heats);
    for (size_t i = 0; i < flow->blocks.count; i++) {
        const struct basic_block *block = &flow->blocks.items[i];
        if (flow->is_counted ? block->executions > 0 : block->is_live)
            heats[i] = (struct heat){block->count, block->executions * block->count, 0};
    }
    array_for_each (piece, &flow->pieces) {
        array_for_each (index, &(*piece)->frames) {
            const struct sampled_frame *frame = &use->samples->frames.items[*index];
            uint32_t at = control_flow_find(flow, module_address(flow->module, frame->offset));
            if (at != NO_INDEX)
                heats[flow->instructions.items[at].block].self_ns += frame->self_ns;
        }
    }
    return heats;
}

// The function that a call or jump leaves for, or NULL.
static const char *callee_of(const struct control_flow *flow, const struct step *step)
{
    if (step->slot)
        return module_symbol_in_slot(flow->module, step->slot);
    bool leaves = step->kind == STEP_CALL || (control_flow_find(flow, step->target) == NO_INDEX &&
                                              !control_flow_is_left_out(flow, step->target));
    const struct function *callee =
        step->target && leaves ? module_function_at_address(flow->module, step->target) : NULL;
    return callee ? callee->name : NULL;
}

static void write_block(const struct control_flow *flow, uint32_t block, profile_id loop,
                        bool has_code, struct profile_writer *writer)
{
    const struct code_place *last_place = NULL;
    profile_id location = 0;
    for_each_instruction_of (instruction, flow, block) {
        const struct step *step = &instruction->step;
        const struct code_place *place = module_place(flow->module, instruction->offset);
        if (place != last_place)
            location = location_of_place(writer, flow->module, place, false);
        last_place = place;
        struct profile_instruction row = {
            .location = location,
            .address = step->address,
            .machine = MACHINE_ID,
            .code = has_code ? instruction->code : NULL,
            .size = has_code ? step->length : 0,
            .compiled_loop = loop,
            .callee = callee_of(flow, step),
            .is_counted = flow->is_counted,
            .executions = instruction->executions,
            .is_counted_branch = flow->is_counted && step->kind == STEP_BRANCH,
            .taken = instruction->taken,
        };
        profile_add_instruction(writer, &row);
    }
}

void instruction_rows_write(const struct loop_nest *nest, const profile_id *loops,
                            const struct code_use *use, bool has_code,
                            struct profile_writer *writer)
{
    const struct control_flow *flow = &nest->flow;
    CLEANUP_FREE struct heat *blocks = heat_of_blocks(flow, use);
    CLEANUP_FREE struct heat *by_loop = memory_zeroed(nest->loops.count + 1, sizeof *by_loop);
    struct heat whole = {0};
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        heat_add(&whole, blocks[block]);
        if (nest->loop_of[block] != NO_INDEX)
            heat_add(&by_loop[nest->loop_of[block]], blocks[block]);
    }
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        uint32_t loop = nest->loop_of[block];
        bool is_in_hot_loop = loop != NO_INDEX && by_loop[loop].length <= LONGEST_WHOLE_LOOP &&
                              is_hot(by_loop[loop], &use->weight, LOOP_SHARE);
        if (is_hot(blocks[block], &use->weight, BLOCK_SHARE) ||
            (blocks[block].length && (whole.length <= LONGEST_WHOLE_FUNCTION || is_in_hot_loop)))
            write_block(flow, block, loop == NO_INDEX ? 0 : loops[loop], has_code, writer);
    }
}
