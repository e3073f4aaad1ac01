// An iteration begins at each entry and each time that control goes back to the header. That is the
// whole story for optimised code, which tests at the bottom. Unoptimised code tests at the top, so
// its header runs once more than its body; the times that this test ended the loop are taken off.
#include "collect/code/loop_trips.h"

#include "base/cleanup.h"
#include "collect/code/loop_source.h"

static uint64_t count_entries(const struct loop_nest *nest, uint32_t loop)
{
    uint64_t executions = 0, from_inside = 0;
    array_for_each (block, &nest->loops.items[loop].blocks) {
        executions += nest->flow.blocks.items[*block].executions;
        for_each_edge_into (edge, &nest->flow, *block)
            from_inside += loop_nest_holds(nest, loop, edge->from) ? edge->count : 0;
    }
    return executions - MIN_OF(from_inside, executions);
}

static enum instruction_effect effect_of(const struct control_flow *flow, uint32_t block)
{
    enum instruction_effect strongest = EFFECT_MOVES;
    for_each_instruction_of (instruction, flow, block)
        strongest = MAX_OF(strongest, control_flow_effect(instruction));
    return strongest;
}

static const struct flow_edge *exit_of(const struct loop_nest *nest, uint32_t loop, uint32_t block)
{
    for_each_edge_out_of (edge, &nest->flow, block)
        if (loop_nest_is_exit(nest, loop, edge))
            return edge;
    return NULL;
}

static bool is_control(const struct loop_nest *nest, const struct loop_source *source,
                       const struct flow_instruction *instruction)
{
    uint32_t line = loop_source_line_of(source, nest->flow.module, instruction);
    return !line || (line >= source->control_line && line <= source->control_last_line);
}

// Whether the loop's own test comes just before this edge back to its header.
static bool follows_test(const struct loop_nest *nest, uint32_t loop, const struct flow_edge *edge)
{
    const struct control_flow *flow = &nest->flow;
    const struct compiled_loop *own = &nest->loops.items[loop];
    for (size_t steps = 0; steps < own->blocks.count; steps++) {
        const struct flow_instruction *last = control_flow_last(flow, edge->from);
        if (last && exit_of(nest, loop, edge->from))
            return is_control(nest, &own->source, last);
        if (effect_of(flow, edge->from) != EFFECT_MOVES)
            return false;
        edge = control_flow_edge(flow, flow->blocks.items[edge->from].first_in);
        if (!edge || !loop_nest_holds(nest, loop, edge->from))
            return false;
    }
    return false;
}

static bool may_be_part_of_test(const struct loop_nest *nest, uint32_t loop, uint32_t block)
{
    const struct loop_source *source = &nest->loops.items[loop].source;
    if (nest->loop_of[block] != loop)
        return false;
    // Where the lines cannot tell the test from the body, the test is what stores nothing.
    if (source->last_line <= source->control_last_line &&
        effect_of(&nest->flow, block) == EFFECT_WORKS)
        return false;
    for_each_instruction_of (instruction, &nest->flow, block)
        if (!is_control(nest, source, instruction))
            return false;
    return true;
}

// A test such as `a && b` has several branches, but they all leave for the same block.
static uint64_t count_exits_before_body(const struct loop_nest *nest, uint32_t loop)
{
    const struct compiled_loop *own = &nest->loops.items[loop];
    CLEANUP(map_deinit) struct map reached = {0};
    map_insert(&reached, own->header, NULL);
    uint32_t after_loop = NO_INDEX;
    uint64_t exits = 0;
    array_for_each (block, &own->blocks) {
        if (!map_find(&reached, *block) || !may_be_part_of_test(nest, loop, *block))
            continue;
        const struct flow_edge *exit = exit_of(nest, loop, *block);
        if (exit && (after_loop == NO_INDEX || (exit->to == after_loop && own->source.line))) {
            after_loop = exit->to;
            exits += exit->count;
        }
        for_each_edge_out_of (edge, &nest->flow, *block)
            map_insert(&reached, edge->to, NULL);
    }
    return exits;
}

void loop_trips_count(struct loop_nest *nest)
{
    for (uint32_t i = 0; i < nest->loops.count; i++) {
        struct compiled_loop *loop = &nest->loops.items[i];
        loop->iterations = loop->entries = count_entries(nest, i);
        // Without lines, an early `return` looks like a test, and the system's code is optimised.
        bool tests_at_bottom = !loop->source.line && module_is_systems(nest->flow.module);
        for_each_edge_into (edge, &nest->flow, loop->header) {
            if (!loop_nest_holds(nest, i, edge->from))
                continue;
            loop->iterations += edge->count;
            tests_at_bottom = tests_at_bottom || follows_test(nest, i, edge);
        }
        if (!tests_at_bottom)
            loop->iterations -= MIN_OF(count_exits_before_body(nest, i), loop->iterations);
    }
}
