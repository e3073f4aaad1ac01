// The translator counts how often each instruction ran and each conditional branch was taken, which
// gives the count of every direct edge. It does not record where an indirect jump or an exception
// came from. Those edges are found from what is left over: a block that ran more often than known
// edges led to it was reached in some other way, from a block that was left in some other way.
#include "collect/code/flow_edges.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "collect/code/jump_tables.h"
#include "symbols/flow_graph.h"
#include "symbols/module_parts.h"

enum {
    LONGEST_FAILURE = 512 // bytes of a function that reports an error and exits
};

static uint64_t excess(uint64_t count, uint64_t explained)
{
    return count > explained ? count - explained : 0;
}

static uint64_t other_arrivals(const struct control_flow *flow, uint32_t block)
{
    return excess(flow->blocks.items[block].executions, flow->blocks.items[block].arrivals);
}

static uint64_t other_departures(const struct control_flow *flow, uint32_t block)
{
    return excess(flow->blocks.items[block].executions, flow->blocks.items[block].departures);
}

static uint32_t add_block(struct control_flow *flow, uint32_t first, uint64_t executions)
{
    *array_push(&flow->blocks) = (struct basic_block){
        .first = first, .executions = executions, .first_in = NO_INDEX, .first_out = NO_INDEX};
    return (uint32_t)flow->blocks.count - 1;
}

static void add_edge(struct control_flow *flow, uint32_t from, uint32_t to, uint64_t count)
{
    struct basic_block *source = &flow->blocks.items[from], *target = &flow->blocks.items[to];
    *array_push(&flow->edges) =
        (struct flow_edge){from, to, target->first_in, source->first_out, count};
    source->first_out = target->first_in = (uint32_t)flow->edges.count - 1;
    source->departures += count;
    target->arrivals += count;
}

// The edge takes all that both of its ends have left.
static void add_derived_edge(struct control_flow *flow, uint32_t from, uint32_t to)
{
    add_edge(flow, from, to, MIN_OF(other_departures(flow, from), other_arrivals(flow, to)));
}

static bool goes_straight_on(const struct step *step)
{
    return step->kind == STEP_PLAIN || step->kind == STEP_PAUSE;
}

static void make_blocks(struct control_flow *flow)
{
    struct flow_instruction *all = flow->instructions.items;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        const struct step *step = &all[i].step;
        uint32_t target = step->target && step->kind != STEP_CALL
                              ? control_flow_find(flow, step->target)
                              : NO_INDEX;
        if (target != NO_INDEX)
            all[target].starts_block = true;
    }
    flow->blocks.count = flow->edges.count = 0;
    bool in_padding = false;
    for (uint32_t i = 0; i < flow->instructions.count; i++) {
        bool follows_transfer = i == 0 || !goes_straight_on(&all[i - 1].step);
        if (all[i].starts_block || follows_transfer || (in_padding && !all[i].step.is_nop) ||
            all[i].executions != all[i - 1].executions)
            add_block(flow, i, all[i].executions);
        in_padding = all[i].step.is_nop && (in_padding || follows_transfer);
        all[i].block = (uint32_t)flow->blocks.count - 1;
        flow->blocks.items[all[i].block].count++;
    }
}

static uint32_t block_at(const struct control_flow *flow, uint64_t address)
{
    uint32_t index = address ? control_flow_find(flow, address) : NO_INDEX;
    return index == NO_INDEX ? NO_INDEX : flow->instructions.items[index].block;
}

static uint32_t block_after(const struct control_flow *flow, uint32_t block)
{
    const struct flow_instruction *last = control_flow_last(flow, block);
    bool has_next = last + 1 < flow->instructions.items + flow->instructions.count &&
                    last[1].step.address == last->step.address + last->step.length;
    return has_next ? last[1].block : NO_INDEX;
}

static bool has_way_out(const struct control_flow *flow, const struct function *function)
{
    CLEANUP(flow_graph_deinit) struct flow_graph graph;
    flow_graph_init(&graph, flow->module->file, function);
    array_for_each (node, &graph.nodes) {
        bool jumps = node->step.kind == STEP_JUMP || node->step.kind == STEP_BRANCH;
        if (node->step.kind == STEP_END || (jumps && node->next[1] == FLOW_NONE))
            return true;
    }
    return !graph.nodes.count;
}

static bool never_returns(const struct control_flow *flow, const struct step *call)
{
    static const char names[] =
        "@(abort|exit|_exit|_Exit|quick_exit|err|errx|pthread_exit|?(_|sig)longjmp|__longjmp_chk|"
        "__assert_fail|__stack_chk_fail|_Unwind_Resume|__cxa_@(throw|rethrow|throw_*|bad_*)|"
        "_ZSt*__throw_*|_ZSt9terminatev|_gfortran_?(error_)stop_*|"
        "_gfortran_@(runtime|os)_error*)";
    const struct function *callee =
        call->target ? module_function_at_address(flow->module, call->target) : NULL;
    const char *symbol = call->slot ? module_symbol_in_slot(flow->module, call->slot)
                         : callee   ? callee->symbol
                                    : NULL;
    if (symbol && fnmatch(names, symbol, FNM_EXTMATCH) == 0)
        return true;
    // Only the parts of a generated function that have run are known.
    return callee && flow->module->file && callee->end && !callee->is_stub &&
           callee->end - callee->start <= LONGEST_FAILURE && !has_way_out(flow, callee);
}

// Compilers put unrelated code after a call that never returns. Something else then leads there.
static bool may_return(const struct control_flow *flow, uint32_t block, uint32_t next)
{
    const struct flow_instruction *call = control_flow_last(flow, block);
    if (flow->is_counted)
        return !call->executions || other_arrivals(flow, next);
    return (flow->blocks.items[next].first_in == NO_INDEX && !call[1].step.is_nop) ||
           !never_returns(flow, &call->step);
}

static bool is_padding(const struct control_flow *flow, uint32_t block)
{
    if (flow->blocks.items[block].first_in != NO_INDEX || flow->blocks.items[block].executions ||
        block == flow->entry)
        return false;
    for_each_instruction_of (instruction, flow, block)
        if (!instruction->step.is_nop)
            return false;
    return true;
}

static void add_direct_edges(struct control_flow *flow)
{
    for (uint32_t block = 0; block < flow->elsewhere; block++) {
        const struct flow_instruction *last = control_flow_last(flow, block);
        bool is_branch = last->step.kind == STEP_BRANCH;
        if (!is_branch && last->step.kind != STEP_JUMP)
            continue;
        uint32_t target = block_at(flow, last->step.target), next = block_after(flow, block);
        // What leaves this way stays unexplained, since it may come back from rare code.
        if (is_branch && (target == NO_INDEX || next == NO_INDEX))
            add_edge(flow, block, flow->elsewhere, 0);
        if (target != NO_INDEX)
            add_edge(flow, block, target, is_branch ? last->taken : last->executions);
        if (is_branch && next != NO_INDEX)
            add_edge(flow, block, next, excess(last->executions, last->taken));
    }
}

static void add_edges_straight_on(struct control_flow *flow, const jump_table_list *tables)
{
    CLEANUP_FREE bool *is_case = memory_zeroed(flow->blocks.count, sizeof *is_case);
    array_for_each (table, tables)
        array_for_each (target, &table->targets)
            is_case[flow->instructions.items[*target].block] = true;
    for (uint32_t block = 0; block < flow->elsewhere; block++) {
        const struct step *last = &control_flow_last(flow, block)->step;
        uint32_t next = block_after(flow, block);
        if (next == NO_INDEX)
            continue;
        if (last->kind == STEP_CALL
                ? may_return(flow, block, next)
                : goes_straight_on(last) && (is_case[block] || !is_padding(flow, block)))
            add_derived_edge(flow, block, next);
    }
}

static void make_blocks_and_plain_edges(struct control_flow *flow, uint32_t entry,
                                        const jump_table_list *tables)
{
    array_for_each (table, tables)
        array_for_each (target, &table->targets)
            flow->instructions.items[*target].starts_block = true;
    make_blocks(flow);
    flow->elsewhere = add_block(flow, 0, 0);
    flow->entry = flow->instructions.items[entry].block;
    add_direct_edges(flow);
    add_edges_straight_on(flow, tables);
}

static uint32_t add_table_block(struct control_flow *flow, const struct jump_table *table)
{
    uint32_t own = add_block(flow, 0, 0);
    array_for_each (jump, &table->jumps) {
        const struct flow_instruction *instruction = &flow->instructions.items[*jump];
        add_edge(flow, instruction->block, own, instruction->executions);
        flow->blocks.items[own].executions += instruction->executions;
    }
    return own;
}

static bool has_unknown_way_in(const struct control_flow *flow, uint32_t block)
{
    if (block == flow->entry || !flow->blocks.items[block].count)
        return false;
    return flow->is_counted
               ? other_arrivals(flow, block) > 0
               : flow->blocks.items[block].first_in == NO_INDEX && !is_padding(flow, block);
}

static void add_table_edges(struct control_flow *flow, const struct jump_table *table)
{
    uint32_t own = add_table_block(flow, table);
    array_for_each (target, &table->targets)
        add_derived_edge(flow, own, flow->instructions.items[*target].block);
    // A computed goto has no table that can be read, and may lead wherever nothing else does.
    for (uint32_t block = 0; !table->address && block < own; block++)
        if (has_unknown_way_in(flow, block))
            add_derived_edge(flow, own, block);
}

// An exception leads from a call to a handler. In a file without symbols, gcc's rare code is
// another function, and a jump there comes back just as often.
static void add_detours(struct control_flow *flow, bool needs_equal_counts)
{
    ARRAY(uint32_t) sources = {0};
    for (uint32_t from = 0; from < flow->blocks.count; from++) {
        const struct flow_instruction *last = control_flow_last(flow, from);
        if (last && other_departures(flow, from) &&
            (needs_equal_counts ? last->step.kind != STEP_END : last->step.kind == STEP_CALL))
            *array_push(&sources) = from;
    }
    for (uint32_t to = 0; to < flow->blocks.count; to++) {
        for (size_t i = 0; i < sources.count && has_unknown_way_in(flow, to); i++) {
            uint64_t left = other_departures(flow, sources.items[i]);
            if (left && (!needs_equal_counts || left == other_arrivals(flow, to)))
                add_derived_edge(flow, sources.items[i], to);
        }
    }
    array_deinit(&sources);
}

// A loop whose last test never chose another iteration is still a loop, also if the way back leads
// through a block that therefore never ran.
static bool is_way_back(const struct control_flow *flow, uint32_t block)
{
    const struct flow_instruction *last = control_flow_last(flow, block);
    return last && (last->step.kind == STEP_JUMP || goes_straight_on(&last->step));
}

static void mark_live(struct control_flow *flow)
{
    ARRAY(uint32_t) pending = {0};
    for (uint32_t block = 0; block < flow->blocks.count; block++) {
        if (flow->is_counted ? flow->blocks.items[block].executions > 0 : block == flow->entry) {
            flow->blocks.items[block].is_live = true;
            *array_push(&pending) = block;
        }
    }
    while (pending.count) {
        uint32_t block = pending.items[--pending.count];
        for_each_edge_out_of (edge, flow, block) {
            struct basic_block *next = &flow->blocks.items[edge->to];
            if (!next->is_live && edge->to != flow->elsewhere &&
                (!flow->is_counted || is_way_back(flow, edge->to))) {
                next->is_live = true;
                *array_push(&pending) = edge->to;
            }
        }
    }
    array_deinit(&pending);
}

void flow_edges_build(struct control_flow *flow, uint32_t entry)
{
    // Finding a table takes the edges that lead to its jump, and its targets then split blocks.
    CLEANUP(jump_tables_deinit) jump_table_list tables = {0};
    make_blocks_and_plain_edges(flow, entry, &tables);
    tables = jump_tables_find(flow);
    if (tables.count)
        make_blocks_and_plain_edges(flow, entry, &tables);
    array_for_each (table, &tables)
        add_table_edges(flow, table);
    if (flow->is_counted) {
        add_detours(flow, true);
        add_detours(flow, false);
    }
    mark_live(flow);
}
