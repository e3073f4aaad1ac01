// How each instruction's value and address change from one iteration of the trace to the next.
#include "analysis/diagnosis/core_replay.h"
#include "base/cleanup.h"

#define REGULAR 0.8 // of the steps

enum {
    STACK_REACH = 1 << 28,
    MOST_STRIDE = 1 << 24, // beyond it, the stride is an invented value, so an unknown one
};

struct series {
    uint64_t last;
    int64_t difference;
    unsigned changes;
    unsigned regular; // as large as the one before
};

struct history {
    int32_t iteration; // the last in which it ran, or 0
    unsigned steps;
    struct series value;
    struct series address;
    struct series divisor;
};

static void extend(struct series *series, uint64_t value, int32_t iterations)
{
    if (iterations) {
        int64_t difference = (int64_t)(value - series->last) / iterations;
        series->regular += series->changes++ && difference == series->difference;
        series->difference = difference;
    }
    series->last = value;
}

// What ran too seldom to tell is taken to vary.
static enum core_trend trend_of(const struct series *series)
{
    if (series->changes < 2 || series->regular < REGULAR * (series->changes - 1))
        return TREND_VARYING;
    return series->difference ? TREND_STEPPING : TREND_CONSTANT;
}

// Accesses of one kind to one array, such as those of an unrolled loop, count together.
static bool is_contiguous(const struct core_state *state, const struct history *histories, size_t i)
{
    const struct core_node *node = &state->nodes.items[i];
    if (node->address != TREND_STEPPING || node->stride > MOST_STRIDE ||
        node->stride < -MOST_STRIDE)
        return false;
    int64_t reach = llabs(node->stride), bytes = 0;
    for (size_t j = 0; j < state->nodes.count && bytes < reach; j++) {
        const struct core_node *other = &state->nodes.items[j];
        uint64_t apart = histories[j].address.last - histories[i].address.last;
        if (core_node_accesses(other) && other->address == TREND_STEPPING &&
            other->stride == node->stride && apart + (uint64_t)reach <= 2 * (uint64_t)reach &&
            (other->flow.memory.loads == node->flow.memory.loads ||
             other->flow.memory.stores == node->flow.memory.stores))
            bytes += other->flow.memory.bytes;
    }
    return bytes >= reach;
}

static void take_observed(struct core_node *node)
{
    const struct core_observed *seen = &node->instruction->observed;
    // The simulation goes from one execution to the next, which need not be an iteration.
    if (!seen->has_pattern || !core_node_is_own(node) || node->is_on_stack ||
        (node->address == TREND_STEPPING && node->stride <= MOST_STRIDE &&
         node->stride >= -MOST_STRIDE))
        return;
    if (!seen->is_irregular && node->address != TREND_CONSTANT) {
        node->stride = seen->stride;
        node->address = seen->stride ? TREND_STEPPING : TREND_CONSTANT;
    }
}

void core_find_trends(struct core_state *state)
{
    const struct core_trace *trace = &state->steady;
    CLEANUP_FREE struct history *histories = memory_zeroed(state->nodes.count, sizeof *histories);
    double iterations = 0;
    for (size_t i = 0; i < trace->to; i++) {
        const struct core_step *step = &trace->steps.items[i];
        struct core_node *node = &state->nodes.items[step->node];
        struct history *history = &histories[step->node];
        if (node->instruction->address == state->code->header)
            iterations = (double)node->instruction->executions;
        if (i && node->flow.control == CONTROL_BRANCH)
            node->is_fused = state->nodes.items[step[-1].node].flow.can_fuse;
        history->steps += i >= trace->from;
        // The first iteration still has what the code before the loop left.
        if (step->iteration < 2 || step->iteration == history->iteration)
            continue;
        int32_t passed = history->iteration ? step->iteration - history->iteration : 0;
        extend(&history->value, step->value, passed);
        extend(&history->address, step->address, passed);
        extend(&history->divisor, step->divisor, passed);
        history->iteration = step->iteration;
    }
    for (size_t i = 0; i < state->nodes.count; i++) {
        struct core_node *node = &state->nodes.items[i];
        const struct history *history = &histories[i];
        node->weight = state->code->is_counted ? (double)node->instruction->executions / iterations
                                               : (double)history->steps / trace->iterations;
        node->value = trend_of(&history->value);
        node->address = trend_of(&history->address);
        node->divisor = trend_of(&history->divisor);
        node->is_seldom = history->value.changes < 2;
        node->stride = history->address.difference;
        node->is_on_stack =
            core_node_accesses(node) && node->flow.memory.index == FLOW_NONE &&
            (node->flow.memory.base == FLOW_STACK_POINTER ||
             (node->address == TREND_CONSTANT &&
              history->address.last - (INVENTED_STACK - STACK_REACH) < 2 * (uint64_t)STACK_REACH));
        if (core_node_accesses(node))
            take_observed(node);
    }
    for (size_t i = 0; i < state->nodes.count; i++)
        if (core_node_is_own(&state->nodes.items[i]) && core_node_accesses(&state->nodes.items[i]))
            state->nodes.items[i].is_contiguous = is_contiguous(state, histories, i);
}
