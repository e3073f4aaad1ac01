// Reads from the code what would keep a compiler from vectorising it.
#include "analysis/diagnosis/core_state.h"
#include "base/macros.h"

#define RARE 0.001 // of the iterations
#define USUAL 0.5

enum {
    FEW_TRIPS = 4,
    MANY_TRIPS = 64, // more than any remainder of a vector loop has
    ARRAY_START_REACH = 256,
    ERRNO_REACH = 48, // bytes between a square root and the test of its argument
};

static void note(struct core_model *model, enum obstacle_kind kind, const struct core_node *node)
{
    model->obstacles[kind] = model->obstacles[kind] ?: node->instruction;
}

static const struct core_node *node_at(const struct core_state *state, uint64_t address)
{
    array_for_each (node, &state->nodes)
        if (node->instruction->address == address)
            return node;
    return NULL;
}

// Code that never ran is not in the profile, and may or may not lead back into the loop.
static bool is_outside(const struct core_state *state, uint64_t address)
{
    array_for_each (instruction, &state->code->instructions)
        if (instruction->address == address)
            return instruction->place != CORE_OWN && instruction->place != CORE_INNER;
    return false;
}

static bool is_one_sided(const struct core_state *state, const struct core_node *branch)
{
    const struct core_instruction *instruction = branch->instruction;
    return state->code->is_counted &&
           (!instruction->taken || instruction->taken >= instruction->executions);
}

// The branch tests floating-point numbers, has always gone one way, and has a square root beside
// it.
static const struct core_node *root_guarded_by(const struct core_state *state,
                                               const struct core_node *branch)
{
    if (!is_one_sided(state, branch))
        return NULL;
    const struct core_node *root = NULL;
    bool compares = false;
    array_for_each (node, &state->nodes) {
        if (node->instruction->address - branch->instruction->address + ERRNO_REACH >
            (uint64_t)2 * ERRNO_REACH)
            continue;
        compares |= node->flow.is_floating_point && node->flow.writes & FLOW_BIT(FLOW_FLAGS);
        if (is_sqrt(node->flow.operations[0]) && node->flow.width == TIMED_SCALAR)
            root = node;
    }
    return compares ? root : NULL;
}

static void judge_branch(struct core_model *model, const struct core_node *node)
{
    const struct core_state *state = model->state;
    const struct core_instruction *instruction = node->instruction;
    if (node->value != TREND_VARYING || node->is_seldom)
        return;
    const struct core_node *root = root_guarded_by(state, node);
    if (root)
        return note(model, OBSTACLE_ERRNO, root);
    bool leaves = is_outside(state, node->flow.target) ||
                  is_outside(state, instruction->address + instruction->size);
    note(model, leaves ? OBSTACLE_EXIT : OBSTACLE_BRANCH, node);
}

static void judge_access(struct core_model *model, const struct core_node *node, bool may_alias)
{
    const struct flow_memory *memory = &node->flow.memory;
    bool is_constant = memory->base == FLOW_NONE && memory->is_vector && !memory->stores;
    if (node->address == TREND_VARYING)
        note(model, memory->stores ? OBSTACLE_SCATTER : OBSTACLE_GATHER, node);
    else if (node->address == TREND_STEPPING && !node->is_contiguous)
        note(model, OBSTACLE_STRIDE, node);
    // A compiler keeps what does not move in a register, unless an access beside it may overlap it.
    else if (node->address == TREND_CONSTANT && !is_constant && may_alias)
        note(model, OBSTACLE_ALIAS, node);
}

static void judge_chain(struct core_model *model, const struct core_node *node)
{
    const struct core_cycle *cycle = &model->state->cycles.items[node->cycle];
    if (cycle->nature >= CHAIN_RECURRENCE && node->flow.operations[0] != TIMED_MOVE &&
        node->flow.operations[0] != TIMED_VECTOR_MOVE)
        note(model, OBSTACLE_RECURRENCE, node);
    else if (cycle->nature != CHAIN_NONE && node->flow.is_floating_point &&
             node->flow.width == TIMED_SCALAR && node->flow.algebra >= ALGEBRA_SUM)
        note(model, OBSTACLE_REDUCTION, node);
}

// Whether an operand of the step points to the start of the array, or was made by adding to such.
static bool mentions(const struct core_state *state, const struct core_step *step, uint64_t start)
{
    for (int i = -1; i < step->input_count; i++) {
        const struct core_step *maker =
            i < 0 ? step : &state->steady.steps.items[step->inputs[i].step];
        if (i >= 0 && state->nodes.items[maker->node].flow.algebra != ALGEBRA_SUM)
            continue;
        for (int k = 0; k < 2; k++)
            if (maker->operands[k] - start + ARRAY_START_REACH <= (uint64_t)2 * ARRAY_START_REACH)
                return true;
    }
    return false;
}

// On its way to the loop, the code compares an array that is stored to with one that is loaded. So
// the compiler made a vector version too, and at run time the arrays overlapped.
static bool checks_overlap(const struct core_state *state, const struct core_node *store)
{
    const struct core_step *steps = state->steady.steps.items, *end = steps + state->steady.to;
    const struct core_step *first = steps, *stored = NULL;
    while (first < end && !first->iteration)
        first++;
    for (const struct core_step *step = first; step < end && !stored; step++)
        stored = &state->nodes.items[step->node] == store ? step : NULL;
    for (const struct core_step *load = first; stored && load < stored; load++) {
        if (!state->nodes.items[load->node].flow.memory.loads ||
            load->address - stored->address + ARRAY_START_REACH <= (uint64_t)2 * ARRAY_START_REACH)
            continue;
        for (const struct core_step *step = steps; step < first; step++)
            if (state->nodes.items[step->node].flow.formula == FORMULA_SUBTRACT &&
                mentions(state, step, stored->address) && mentions(state, step, load->address))
                return true;
    }
    return false;
}

static bool counts(const struct core_node *node)
{
    return core_node_is_own(node) && node->weight >= RARE;
}

void core_find_obstacles(struct core_model *model)
{
    const struct core_state *state = model->state;
    const struct core_code *code = state->code;
    const struct core_node *store = NULL;
    bool calls = false; // which is reason enough to load a value again
    array_for_each (node, &state->nodes) {
        if (node->instruction->place == CORE_INNER)
            note(model, OBSTACLE_INNER_LOOP, node);
        if (!counts(node))
            continue;
        if (node->flow.control == CONTROL_CALL)
            note(model, OBSTACLE_CALL, node);
        calls |= node->flow.control == CONTROL_CALL && node->weight > USUAL;
        if (node->flow.memory.stores && !node->is_on_stack)
            store = store ?: node;
    }
    array_for_each (node, &state->nodes) {
        if (!counts(node))
            continue;
        if (node->flow.control == CONTROL_BRANCH ||
            (node->flow.control == CONTROL_JUMP && !node->flow.target))
            judge_branch(model, node);
        if (core_node_accesses(node) && !node->is_on_stack && !node->is_seldom)
            judge_access(model, node, store && !calls);
        if (node->cycle != NO_INDEX)
            judge_chain(model, node);
        if (node->flow.operations[0] == TIMED_ATOMIC)
            note(model, OBSTACLE_ATOMIC, node);
        if (is_integer_division(node->flow.operations[0]))
            note(model, OBSTACLE_INTEGER_DIVISION, node);
    }
    if (!code->is_loop || !code->is_counted || model->vector_bits)
        return;
    if (code->trips < FEW_TRIPS)
        note(model, OBSTACLE_FEW_TRIPS, node_at(state, code->header));
    else if (store && code->trips >= MANY_TRIPS && checks_overlap(state, store))
        note(model, OBSTACLE_ALIAS, store);
}
