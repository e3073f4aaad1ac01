// What an instruction costs, by the calibration.
//
// Which ports a core has is not known, only how fast each class runs alone and in a few mixes. So
// an operation keeps busy a unit of its own class, and one for each wider group that it belongs to:
// a multiplication counts among the multiplications, the arithmetic, and all work on vectors.
#include <math.h>

#include "analysis/diagnosis/core_state.h"

enum {
    MOST_COPIES = 4 // moves between registers that core_origin looks through
};

struct timing core_timing_of(const struct calibration *calibration, enum timed_operation operation,
                             enum timed_width width)
{
    static const int nearest[] = {0, 1, -1, 2, -2, 3, -3};
    struct timing timing = {0};
    for (size_t i = 0; i < sizeof nearest / sizeof *nearest; i++) {
        int other = (int)width + nearest[i];
        if (other < 0 || other >= TIMED_WIDTHS)
            continue;
        const struct timing *found = &calibration->timings[operation][other];
        timing.latency = timing.latency > 0 ? timing.latency : found->latency;
        timing.interval = timing.interval > 0 ? timing.interval : found->interval;
    }
    return timing;
}

static enum timed_width width_of_bytes(unsigned bytes)
{
    return bytes > 32 ? TIMED_512 : bytes > 16 ? TIMED_256 : bytes > 8 ? TIMED_128 : TIMED_SCALAR;
}

struct core_cost core_cost_of(const struct core_node *node)
{
    const struct data_flow *flow = &node->flow;
    const struct core_observed *seen = &node->instruction->observed;
    bool is_plain = !is_gather_or_scatter(flow->operations[0]);
    return (struct core_cost){
        .operations = {flow->operations[0], flow->operations[1]},
        .width = flow->width,
        .access_width = width_of_bytes(flow->memory.bytes),
        .is_vector_access = flow->memory.is_vector,
        .slots = node->is_fused ? 0 : 1 + (flow->operations[1] != TIMED_NOTHING),
        .copies = 1,
        .loads = flow->memory.loads && is_plain,
        .stores = flow->memory.stores && is_plain,
        .splits = seen->has_splits ? seen->splits : NAN,
    };
}

double core_load_latency(const struct core_state *state, const struct core_step *step,
                         const struct core_cost *cost, bool is_forwarded)
{
    const struct calibration *calibration = state->calibration;
    if (cost->in_register)
        return 0;
    double times = cost->is_chained ? cost->copies : 1;
    if (is_forwarded)
        return times * core_timing_of(calibration, step->forwarding, cost->access_width).latency;
    bool is_indexed = state->nodes.items[step->node].flow.memory.index != FLOW_NONE;
    enum timed_operation load = cost->is_vector_access ? TIMED_VECTOR_LOAD
                                : is_indexed           ? TIMED_INDEXED_LOAD
                                                       : TIMED_LOAD;
    return times * core_timing_of(calibration, load, cost->access_width).latency;
}

double core_operation_latency(const struct calibration *calibration, const struct core_cost *cost)
{
    double cycles = 0;
    for (int i = 0; i < 2; i++) {
        enum timed_operation operation = cost->operations[i];
        struct timing timing = core_timing_of(
            calibration, operation == TIMED_ADD ? TIMED_ADD_AND_MULTIPLY : operation, cost->width);
        cycles += timing.latency > 0 ? timing.latency : ceil(timing.interval);
    }
    return cost->is_chained ? cycles * cost->copies : cycles;
}

int32_t core_origin(const struct core_state *state, const struct core_trace *trace, int32_t step)
{
    const struct core_step *found = &trace->steps.items[step];
    for (int copies = 0; copies < MOST_COPIES && found->input_count == 1 &&
                         state->nodes.items[found->node].flow.operations[0] == TIMED_VECTOR_MOVE;
         copies++)
        found = &trace->steps.items[found->inputs[0].step];
    return found->node;
}

double core_shortcut(const struct calibration *calibration, const struct core_cost *from,
                     const struct core_cost *to)
{
    if (from->operations[0] != TIMED_ADD || to->operations[0] != TIMED_ADD)
        return 0;
    double cycles = core_timing_of(calibration, TIMED_ADD_AND_MULTIPLY, to->width).latency -
                    core_timing_of(calibration, TIMED_ADD, to->width).latency;
    return from->is_chained ? cycles * from->copies : cycles;
}

struct pricing {
    const struct calibration *calibration;
    enum timed_width width;
    double count;
    struct unit_use *use;
};

static double interval_of(const struct pricing *pricing, enum timed_operation operation)
{
    return core_timing_of(pricing->calibration, operation, pricing->width).interval;
}

static void add(const struct pricing *pricing, enum timed_operation unit, double cycles)
{
    struct unit_use *use = pricing->use;
    if (cycles * pricing->count <= 0)
        return;
    use->of[use->count].unit = unit;
    use->of[use->count++].cycles = cycles * pricing->count;
}

static enum timed_operation unit_of(enum timed_operation operation)
{
    switch (operation) {
    case TIMED_FMA:
        return TIMED_MULTIPLY;
    case TIMED_COMPARE:
        return TIMED_ADD;
    case TIMED_PERMUTE:
        return TIMED_SHUFFLE;
    case TIMED_DIVIDE_32:
        return TIMED_DIVIDE_64;
    case TIMED_GATHER_SINGLE:
    case TIMED_GATHER_DOUBLE:
        return TIMED_VECTOR_LOAD;
    case TIMED_SCATTER_SINGLE:
    case TIMED_SCATTER_DOUBLE:
    case TIMED_MASKED_STORE:
        return TIMED_VECTOR_STORE;
    default:
        return is_division(operation) || is_sqrt(operation)
                   ? (is_integer_division(operation) ? operation : TIMED_DIVIDE_DOUBLE)
                   : operation;
    }
}

static void add_operation(const struct pricing *pricing, enum timed_operation operation)
{
    if (operation == TIMED_NOTHING || operation == TIMED_MOVE || operation == TIMED_VECTOR_MOVE ||
        (operation == TIMED_EXTEND && pricing->calibration->timings[operation][0].latency < 1))
        return;
    enum timed_operation unit = unit_of(operation);
    double own = interval_of(pricing, operation);
    if (operation == TIMED_MASKED_STORE)
        own -= interval_of(pricing, TIMED_VECTOR_STORE);
    if (unit != TIMED_INTEGER && unit != TIMED_VECTOR_INTEGER)
        add(pricing, unit, own);
    if (operation < FIRST_TIMED_VECTOR_OPERATION) {
        if (operation != TIMED_TO_VECTOR && operation != TIMED_FROM_VECTOR)
            add(pricing, TIMED_INTEGER, interval_of(pricing, TIMED_INTEGER));
        return;
    }
    double arithmetic = interval_of(pricing, TIMED_ADD_AND_MULTIPLY);
    if (unit == TIMED_ADD || unit == TIMED_MULTIPLY || unit == TIMED_CONVERT)
        add(pricing, TIMED_ADD_AND_MULTIPLY, arithmetic);
    add(pricing, TIMED_VECTOR_INTEGER,
        fmin(arithmetic, interval_of(pricing, TIMED_VECTOR_INTEGER)));
}

static void add_access(const struct pricing *pricing, bool is_store, bool is_vector, double splits)
{
    enum timed_operation plain = is_store ? TIMED_STORE : TIMED_LOAD;
    enum timed_operation vector = is_store ? TIMED_VECTOR_STORE : TIMED_VECTOR_LOAD;
    double split = interval_of(pricing, is_store ? TIMED_SPLIT_STORE : TIMED_SPLIT_LOAD);
    double narrow = interval_of(pricing, plain), wide = interval_of(pricing, vector);
    if (is_vector) {
        add(pricing, vector, wide + splits * fmax(split - wide, 0));
        add(pricing, TIMED_VECTOR_LOAD_AND_STORE,
            interval_of(pricing, TIMED_VECTOR_LOAD_AND_STORE) * (1 + splits));
    }
    add(pricing, plain, narrow * (1 + splits));
    add(pricing, TIMED_LOAD_AND_STORE, interval_of(pricing, TIMED_LOAD_AND_STORE) * (1 + splits));
}

struct core_uses core_uses_of(const struct calibration *calibration, const struct core_cost *cost,
                              double splits)
{
    struct core_uses uses = {0};
    splits = isnan(cost->splits) ? splits : cost->splits;
    for (int i = 0; i < 2; i++)
        add_operation(&(struct pricing){calibration, cost->width, cost->copies, &uses.operations},
                      cost->operations[i]);
    if (cost->loads > 0)
        add_access(&(struct pricing){calibration, cost->access_width, cost->loads, &uses.load},
                   false, cost->is_vector_access, splits);
    if (cost->stores > 0)
        add_access(&(struct pricing){calibration, cost->access_width, cost->stores, &uses.store},
                   true, cost->is_vector_access, splits);
    return uses;
}
