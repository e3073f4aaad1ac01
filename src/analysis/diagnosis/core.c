// core_state.h says how the model works.
#include "analysis/diagnosis/core.h"

#include <math.h>

#include "analysis/diagnosis/core_state.h"
#include "base/cleanup.h"
#include "base/macros.h"

// Latency is the limit only if the others leave this much of the time unexplained.
#define CLEARLY_SLOWER 1.25
#define UNOPTIMIZED_STACK_SHARE 0.25 // of the instructions

const char *core_limit_name(enum core_limit limit)
{
    static const char *const names[] = {"issue", "units", "divider", "chain", "latency"};
    return names[limit];
}

const char *core_operation_name(enum timed_operation operation)
{
    static const char *const names[TIMED_OPERATIONS] = {
        [TIMED_INTEGER] = "integer operation",
        [TIMED_SHIFT] = "shift",
        [TIMED_SCALED_ADD] = "scaled add",
        [TIMED_SELECT] = "select",
        [TIMED_BIT_COUNT] = "bit count",
        [TIMED_INTEGER_MULTIPLY] = "integer multiply",
        [TIMED_DIVIDE_32] = "integer divide",
        [TIMED_DIVIDE_64] = "integer divide",
        [TIMED_EXTEND] = "sign extension",
        [TIMED_LOAD] = "load",
        [TIMED_STORE] = "store",
        [TIMED_LOAD_AND_STORE] = "load or store",
        [TIMED_ATOMIC] = "atomic operation",
        [TIMED_BRANCH] = "branch",
        [TIMED_TO_VECTOR] = "move to a vector register",
        [TIMED_FROM_VECTOR] = "move or compare from a vector register",
        [TIMED_ADD] = "add",
        [TIMED_MULTIPLY] = "multiply",
        [TIMED_FMA] = "FMA",
        [TIMED_ADD_AND_MULTIPLY] = "add or multiply",
        [TIMED_COMPARE] = "compare",
        [TIMED_DIVIDE_SINGLE] = "divide",
        [TIMED_DIVIDE_DOUBLE] = "divide",
        [TIMED_SQRT_SINGLE] = "square root",
        [TIMED_SQRT_DOUBLE] = "square root",
        [TIMED_CONVERT] = "conversion",
        [TIMED_VECTOR_INTEGER] = "vector operation",
        [TIMED_VECTOR_SHIFT] = "shift",
        [TIMED_VECTOR_MULTIPLY] = "integer multiply",
        [TIMED_SHUFFLE] = "shuffle",
        [TIMED_PERMUTE] = "shuffle",
        [TIMED_BLEND] = "select",
        [TIMED_VECTOR_LOAD] = "load",
        [TIMED_VECTOR_STORE] = "store",
        [TIMED_VECTOR_LOAD_AND_STORE] = "load or store",
        [TIMED_GATHER_SINGLE] = "gather",
        [TIMED_GATHER_DOUBLE] = "gather",
    };
    return names[operation] ?: "move";
}

static void add_use(struct core_model *model, const struct unit_use *use, double times)
{
    for (size_t i = 0; i < use->count; i++)
        model->unit_cycles[use->of[i].unit] += use->of[i].cycles * times;
}

static int compare_divisions(const void *first, const void *second)
{
    const struct core_division *a = first, *b = second;
    return COMPARE(b->cycles, a->cycles)
               ?: COMPARE(a->instruction->address, b->instruction->address);
}

static void add_division(struct core_model *model, const struct core_node *node)
{
    enum timed_operation operation = node->flow.operations[0];
    struct timing timing = core_timing_of(model->state->calibration, operation, node->flow.width);
    *array_push(&model->divisions) = (struct core_division){
        .instruction = node->instruction,
        .is_integer = is_integer_division(operation),
        .is_sqrt = is_sqrt(operation),
        .is_invariant = !is_sqrt(operation) && node->divisor == TREND_CONSTANT,
        .needs_chain =
            node->divides_by_own_cycle || (is_sqrt(operation) && node->cycle != NO_INDEX),
        .cycles = node->weight * timing.interval,
    };
}

// The share of each node's accesses in the trace that cross a line.
static double *find_splits(const struct core_state *state)
{
    double *shares = memory_zeroed(state->nodes.count, sizeof *shares);
    CLEANUP_FREE double *steps = memory_zeroed(state->nodes.count, sizeof *steps);
    array_for_each (step, &state->steady.steps)
        shares[step->node] += (step->crosses_line - shares[step->node]) / ++steps[step->node];
    return shares;
}

static void add_up_instructions(struct core_model *model)
{
    const struct core_state *state = model->state;
    const struct calibration *calibration = state->calibration;
    CLEANUP_FREE double *splits = find_splits(state);
    double slots = 0;
    array_for_each (node, &state->nodes) {
        if (!core_node_is_own(node) || node->weight == 0)
            continue;
        struct core_cost cost = core_cost_of(node);
        struct core_uses uses = core_uses_of(calibration, &cost, splits[node - state->nodes.items]);
        add_use(model, &uses.load, node->weight);
        add_use(model, &uses.operations, node->weight);
        add_use(model, &uses.store, node->weight);
        slots += node->weight * cost.slots;
        model->instructions += node->weight;
        model->stack_accesses += node->is_on_stack && !node->flow.stack_change ? node->weight : 0;
        if (is_division(cost.operations[0]) || is_sqrt(cost.operations[0]))
            add_division(model, node);
    }
    array_sort(&model->divisions, compare_divisions);
    model->limits[CORE_ISSUE] = slots / calibration->issue_width;
}

// Floating-point arithmetic, if the code has any to speak of; else whatever it does to its data.
static void find_kind_of_work(struct core_model *model)
{
    double elements[2][TIMED_WIDTHS] = {0}, all[2] = {0};
    unsigned bits[2] = {8, 8};
    array_for_each (node, &model->state->nodes) {
        const struct data_flow *flow = &node->flow;
        bool is_real = flow->is_floating_point;
        if (!core_node_is_own(node) || !flow->element_bits || node->weight == 0 ||
            (!is_real && (node->value != TREND_VARYING || node->is_on_stack)))
            continue;
        double lanes =
            flow->width == TIMED_SCALAR ? 1 : (double)(64U << flow->width) / flow->element_bits;
        elements[is_real][flow->width] += node->weight * lanes;
        all[is_real] += node->weight;
        if (flow->algebra != ALGEBRA_COPY || core_node_accesses(node) || is_real)
            bits[is_real] = MAX_OF(bits[is_real], core_node_accesses(node) && !is_real
                                                      ? MIN_OF(8U * flow->memory.bytes, 64U)
                                                      : flow->element_bits);
    }
    bool is_real = model->is_floating_point = all[1] > 0.1 * all[0];
    enum timed_width most = TIMED_SCALAR;
    for (enum timed_width width = TIMED_128; width < TIMED_WIDTHS; width++)
        most = elements[is_real][width] > elements[is_real][most] ? width : most;
    model->vector_bits = most == TIMED_SCALAR ? 0 : 64U << most;
    model->element_bits = all[is_real] > 0 ? bits[is_real] : 64;
}

static bool looks_unoptimized(const struct core_model *model)
{
    const struct core_state *state = model->state;
    if (model->stack_accesses < UNOPTIMIZED_STACK_SHARE * model->instructions)
        return false;
    // Optimised code also spills, but seldom from a frame pointer, and hardly what it carries.
    bool carries_on_stack = !state->code->is_loop;
    array_for_each (cycle, &state->cycles)
        carries_on_stack |= cycle->passes_stack;
    double framed = 0;
    array_for_each (node, &state->nodes)
        if (core_node_is_own(node) && node->is_on_stack &&
            node->flow.memory.base == FLOW_FRAME_POINTER)
            framed += node->weight;
    return carries_on_stack && framed > model->stack_accesses / 2;
}

static void find_limits(struct core_model *model)
{
    double *limits = model->limits;
    for (enum timed_operation unit = 0; unit < TIMED_OPERATIONS; unit++) {
        if (is_division(unit))
            limits[CORE_DIVIDER] = fmax(limits[CORE_DIVIDER], model->unit_cycles[unit]);
        else if (model->unit_cycles[unit] > model->unit_cycles[model->busiest])
            model->busiest = unit;
    }
    limits[CORE_UNITS] = model->unit_cycles[model->busiest];
    array_for_each (cycle, &model->state->cycles)
        if (cycle->nature == CHAIN_NONE)
            limits[CORE_ISSUE] = fmax(limits[CORE_ISSUE], fmin(cycle->cycles, model->cycles));
    limits[CORE_CHAIN] = model->chain.cycles;
    if (model->chain.nature != CHAIN_NONE && model->state->actual.iterations)
        limits[CORE_CHAIN] =
            fmin(model->chain.cycles, core_time_changed(model, TIMING_WITHOUT_UNITS).own);
    limits[CORE_LATENCY] = core_time_changed(model, TIMING_WITHOUT_UNITS | CORE_WITHOUT_CHAINS).own;
    for (enum core_limit limit = 0; limit < CORE_LATENCY; limit++)
        model->limit = limits[limit] > limits[model->limit] ? limit : model->limit;
    if (limits[CORE_LATENCY] > CLEARLY_SLOWER * limits[model->limit])
        model->limit = CORE_LATENCY;
}

// A damaged profile may hold any figures, and the timing must stay within reach of its tables.
static bool is_usable(const struct calibration *calibration)
{
    const double most_cycles = 1e5;
    bool is_sound = calibration->issue_width >= 1 && calibration->window >= 1 &&
                    calibration->window < most_cycles && calibration->clock_hz < 1e11 &&
                    calibration->misprediction_cycles < most_cycles;
    for (enum timed_operation operation = 0; operation < TIMED_OPERATIONS; operation++)
        for (enum timed_width width = 0; width < TIMED_WIDTHS; width++)
            is_sound &= calibration->timings[operation][width].latency < most_cycles &&
                        calibration->timings[operation][width].interval < most_cycles;
    for (enum memory_level level = 0; level < MEMORY_LEVELS; level++)
        is_sound &= calibration->levels[level].latency_ns < most_cycles;
    return is_sound;
}

struct core_model *core_model_create(const struct core_code *code,
                                     const struct calibration *calibration)
{
    if (!calibration || !is_usable(calibration))
        return NULL;
    struct core_model *model = memory_zeroed(1, sizeof *model);
    struct core_state *state = model->state = memory_zeroed(1, sizeof *state);
    *state = (struct core_state){.code = code, .calibration = calibration};
    if (!core_walk(state)) {
        core_model_destroy(model);
        return NULL;
    }
    model->widest_bits = calibration_vector_bits(calibration);
    core_find_trends(state);
    core_find_chains(state, &model->chain);
    add_up_instructions(model);
    find_kind_of_work(model);
    model->looks_unoptimized = looks_unoptimized(model);
    model->fusable = core_count_fusable(state);
    core_find_obstacles(model);
    struct core_time time = core_time_changed(model, 0);
    model->cycles = time.own;
    model->cycles_with_calls = time.with_calls;
    find_limits(model);
    return model;
}

void core_model_destroy(struct core_model *model)
{
    if (!model)
        return;
    array_deinit(&model->state->nodes);
    array_deinit(&model->state->steady.steps);
    array_deinit(&model->state->actual.steps);
    array_deinit(&model->state->cycles);
    free(model->state);
    array_deinit(&model->chain.links);
    array_deinit(&model->divisions);
    free(model);
}

double core_model_cycles(const struct core_model *model, unsigned changes)
{
    return core_time_changed(model, changes).own;
}

enum core_addressing core_model_addressing(const struct core_model *model, uint64_t address)
{
    array_for_each (node, &model->state->nodes) {
        if (node->instruction->address != address || node->is_seldom ||
            !model->state->code->is_loop)
            continue;
        if (node->address == TREND_VARYING)
            return ADDRESSING_FROM_DATA;
        return node->address == TREND_CONSTANT || node->is_contiguous ? ADDRESSING_CONTIGUOUS
                                                                      : ADDRESSING_STRIDED;
    }
    return ADDRESSING_UNKNOWN;
}
