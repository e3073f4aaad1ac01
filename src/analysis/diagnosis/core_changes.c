// What the instructions would cost if the code were changed. Only their costs and the chains are
// altered: the trace stays that of the code as it is.
#include <math.h>

#include "analysis/diagnosis/core_state.h"
#include "base/cleanup.h"
#include "base/macros.h"

// For each entry to a vector loop: its checks and its remainder, and adding up a vector of sums.
#define VECTOR_SETUP_CYCLES 4.0
#define VECTOR_SUM_CYCLES 8.0

enum {
    MALLOC_ALIGNMENT = 16,
    SEVERAL = -2,
};

static enum chain_nature nature_of(const struct core_state *state, const struct core_node *node)
{
    return node->cycle == NO_INDEX ? CHAIN_NONE : state->cycles.items[node->cycle].nature;
}

static void remove_operations(struct core_cost *cost)
{
    cost->operations[0] = cost->operations[1] = TIMED_NOTHING;
    cost->slots = cost->loads + cost->stores > 0;
}

static void keep_in_register(struct core_cost *cost)
{
    cost->in_register = true;
    cost->loads = cost->stores = 0;
    if (cost->operations[0] == TIMED_NOTHING)
        cost->slots = 0;
}

static bool is_move(const struct core_cost *cost)
{
    return cost->operations[0] == TIMED_MOVE || cost->operations[0] == TIMED_VECTOR_MOVE;
}

static void optimize(const struct core_node *node, struct core_cost *cost)
{
    const struct data_flow *flow = &node->flow;
    bool is_hoisted = node->value == TREND_CONSTANT && !flow->memory.stores;
    if (node->is_on_stack || (is_hoisted && flow->memory.loads))
        keep_in_register(cost);
    bool steps = node->value == TREND_STEPPING && node->cycle == NO_INDEX && !flow->memory.stores;
    bool only_moves = is_move(cost) || (flow->algebra == ALGEBRA_COPY && !flow->is_floating_point);
    if (flow->control == CONTROL_NONE && flow->algebra != ALGEBRA_COMPARE &&
        (is_hoisted || steps || only_moves))
        remove_operations(cost);
}

static void replace_division(const struct core_node *node, unsigned changes, struct core_cost *cost)
{
    enum timed_operation operation = cost->operations[0];
    bool is_chosen = changes & CORE_WITHOUT_DIVISION ||
                     (changes & CORE_WITHOUT_INVARIANT_DIVISION && node->divisor == TREND_CONSTANT);
    if (is_integer_division(operation) && is_chosen) {
        // The quotient takes a multiplication and a shift, and the remainder as much again.
        cost->operations[0] = cost->operations[1] = TIMED_INTEGER_MULTIPLY;
        cost->slots += 3;
    } else if ((is_division(operation) && is_chosen) ||
               (is_sqrt(operation) && changes & CORE_WITHOUT_SQRT)) {
        cost->operations[0] = TIMED_MULTIPLY;
    }
}

static void break_chain(const struct core_state *state, const struct core_node *node,
                        unsigned changes, struct core_cost *cost)
{
    enum chain_nature nature = nature_of(state, node);
    bool is_reduction = nature == CHAIN_REDUCTION || nature == CHAIN_MEMORY;
    if (nature != CHAIN_NONE && changes & CORE_WITHOUT_CHAINS)
        cost->is_cut = true;
    if (is_reduction && changes & CORE_SPLIT_REDUCTIONS) {
        cost->is_cut = true;
        if (core_node_accesses(node) && node->flow.algebra == ALGEBRA_COPY &&
            node->address == TREND_CONSTANT)
            keep_in_register(cost);
    }
}

// For each multiplication, the one addition that takes its result; else NO_INDEX.
static int32_t *find_fusable(const struct core_state *state)
{
    const struct core_trace *trace = &state->steady;
    const struct core_node *nodes = state->nodes.items;
    int32_t *users = memory_zeroed(state->nodes.count, sizeof *users);
    CLEANUP_FREE bool *is_taken = memory_zeroed(state->nodes.count, sizeof *is_taken);
    for (size_t i = 0; i < state->nodes.count; i++)
        users[i] = NO_INDEX;
    array_for_each (step, &trace->steps) {
        for (unsigned i = 0; i < step->input_count; i++) {
            int32_t *user = &users[trace->steps.items[step->inputs[i].step].node];
            *user = *user == NO_INDEX || *user == step->node ? step->node : SEVERAL;
        }
    }
    for (size_t i = 0; i < state->nodes.count; i++) {
        int32_t user = users[i];
        if (user >= 0 && !is_taken[user] && core_node_is_own(&nodes[i]) &&
            nodes[i].flow.is_floating_point && nodes[i].flow.operations[0] == TIMED_MULTIPLY &&
            nodes[user].flow.operations[0] == TIMED_ADD)
            is_taken[user] = true;
        else
            users[i] = NO_INDEX;
    }
    return users;
}

double core_count_fusable(const struct core_state *state)
{
    CLEANUP_FREE int32_t *users = find_fusable(state);
    double count = 0;
    for (size_t i = 0; i < state->nodes.count; i++)
        count += users[i] != NO_INDEX ? state->nodes.items[i].weight : 0;
    return count;
}

static void fuse(const struct core_state *state, struct core_cost *costs)
{
    if (state->calibration->timings[TIMED_FMA][TIMED_SCALAR].latency == 0)
        return;
    CLEANUP_FREE int32_t *users = find_fusable(state);
    for (size_t i = 0; i < state->nodes.count; i++) {
        if (users[i] == NO_INDEX)
            continue;
        remove_operations(&costs[i]);
        costs[users[i]].operations[0] = TIMED_FMA;
    }
}

// A step of the trace comes to stand for `factor` iterations.
struct widening {
    unsigned bits;
    enum timed_width width;
    double factor;
};

static enum timed_operation on_vectors(enum timed_operation operation)
{
    switch (operation) {
    case TIMED_INTEGER:
    case TIMED_BRANCH:
    case TIMED_FROM_VECTOR:
        return TIMED_VECTOR_INTEGER;
    case TIMED_SHIFT:
    case TIMED_SCALED_ADD:
    case TIMED_BIT_COUNT:
        return TIMED_VECTOR_SHIFT;
    case TIMED_SELECT:
        return TIMED_BLEND;
    case TIMED_INTEGER_MULTIPLY:
        return TIMED_VECTOR_MULTIPLY;
    case TIMED_EXTEND:
    case TIMED_TO_VECTOR:
        return TIMED_NOTHING;
    default:
        return operation;
    }
}

static void repeat(struct core_cost *cost, double times)
{
    cost->copies *= times;
    cost->slots *= times;
    cost->loads *= times;
    cost->stores *= times;
}

static void widen_access(const struct core_node *node, struct widening to, struct core_cost *cost)
{
    if (node->is_contiguous || node->is_seldom ||
        (node->is_on_stack && node->value == TREND_VARYING)) {
        cost->is_vector_access = true;
        cost->access_width = to.width;
        // Arrays are seldom aligned better than malloc does it.
        cost->splits = node->is_on_stack ? 0 : (to.bits / 8.0 - MALLOC_ALIGNMENT) / LINE_BYTES;
    } else if (node->address == TREND_CONSTANT) {
        keep_in_register(cost);
    } else {
        // Each element is accessed on its own, and shuffled into or out of its lane.
        cost->loads *= to.factor;
        cost->stores *= to.factor;
        cost->slots += 2 * (to.factor - 1);
    }
}

static void widen(const struct core_state *state, const struct core_node *node, struct widening to,
                  struct core_cost *cost)
{
    const struct data_flow *flow = &node->flow;
    enum chain_nature nature = nature_of(state, node);
    bool stays_scalar = nature >= CHAIN_RECURRENCE || flow->control >= CONTROL_CALL ||
                        is_integer_division(cost->operations[0]) ||
                        cost->operations[0] == TIMED_ATOMIC || !core_node_is_own(node);
    if (stays_scalar) {
        repeat(cost, to.factor);
        cost->is_chained = nature >= CHAIN_RECURRENCE;
        return;
    }
    bool is_data = node->value == TREND_VARYING || flow->is_floating_point;
    if (core_node_accesses(node) && !cost->in_register &&
        !is_gather_or_scatter(cost->operations[0]))
        widen_access(node, to, cost);
    if (!is_data)
        return;
    if (is_move(cost) && to.width > TIMED_128)
        remove_operations(cost); // AVX names its result apart from its sources
    cost->width = to.width;
    for (int i = 0; i < 2; i++)
        cost->operations[i] = on_vectors(cost->operations[i]);
    // The trace meets one side of a branch in some iterations, and vectors do it in all.
    if (node->weight > 0 && node->weight < 1)
        repeat(cost, 1 / node->weight);
}

// Its factor is 1 if there is nothing to widen.
static struct widening widening_for(const struct core_model *model, unsigned changes)
{
    const struct core_code *code = model->state->code;
    unsigned bits = changes & CORE_VECTORS_512   ? 512
                    : changes & CORE_VECTORS_256 ? 256
                    : changes & CORE_VECTORS_128 ? 128
                                                 : 0;
    unsigned now = model->vector_bits ?: model->element_bits;
    bits = MIN_OF(bits, model->widest_bits);
    while (code->is_loop && code->is_counted && bits > now * code->trips)
        bits /= 2;
    if (bits < 128 || bits <= now)
        return (struct widening){.factor = 1};
    return (struct widening){bits, (enum timed_width)(__builtin_ctz(bits) - 6), (double)bits / now};
}

struct core_time core_time_changed(const struct core_model *model, unsigned changes)
{
    const struct core_state *state = model->state;
    struct widening to = widening_for(model, changes);
    CLEANUP_FREE struct core_cost *costs = memory_zeroed(state->nodes.count, sizeof *costs);
    for (size_t i = 0; i < state->nodes.count; i++) {
        const struct core_node *node = &state->nodes.items[i];
        costs[i] = core_cost_of(node);
        if (core_node_is_own(node)) {
            if (changes & CORE_OPTIMIZED)
                optimize(node, &costs[i]);
            replace_division(node, changes, &costs[i]);
        }
        break_chain(state, node, changes, &costs[i]);
    }
    if (changes & CORE_WITH_FMA)
        fuse(state, costs);
    if (to.factor == 1)
        return core_time_trace(state, state->actual.iterations ? &state->actual : &state->steady,
                               costs, changes);

    for (size_t i = 0; i < state->nodes.count; i++)
        widen(state, &state->nodes.items[i], to, &costs[i]);
    struct core_time time =
        core_time_trace(state, &state->steady, costs,
                        changes & ~(unsigned)(CORE_WITH_MISPREDICTIONS | CORE_WITH_MISSES));
    double entry = 0;
    if (!model->vector_bits && state->code->is_loop && state->code->is_counted)
        entry =
            (VECTOR_SETUP_CYCLES + (model->obstacles[OBSTACLE_REDUCTION] ? VECTOR_SUM_CYCLES : 0)) /
            state->code->trips;
    return (struct core_time){time.own / to.factor + entry, time.with_calls / to.factor + entry};
}
