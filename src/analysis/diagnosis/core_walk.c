// Follows the flow of control. core_replay.c emulates the instructions that it meets.
//
// A branch gathers credit at the rate at which the run took it, and is taken whenever it has a
// whole one. So inner loops get their trip counts, and the two sides of a condition their shares.
// Code that is not the loop's own is followed for about the length of the core's window, since more
// cannot overlap with the loop; then the walk takes the shortest way back.
#include "analysis/diagnosis/core_replay.h"
#include "base/cleanup.h"
#include "base/macros.h"

#define MOST_UNMODELLED 0.01 // executions in an iteration
#define MOST_LOST 0.1        // of the iterations

enum {
    LEAST_STEPS = 3000,
    MOST_STEPS = 30000,
    LEAST_ITERATIONS = 12,
    LEAST_ENTRIES = 6,
    LONG_ENTRY = 1500, // instructions; beside them, a loop's start and end do not matter
    LONGEST_DETOUR = 320,
    LONGEST_SEARCH = 4000,
    DEEPEST_CALL = 6,
};

// What the walk keeps for each instruction of the code.
struct position {
    int32_t node;  // plus 1, or 0 if it has not been decoded
    int32_t route; // the next instruction on the way back, plus 1
    uint32_t search;
    int32_t came_from;
    float credit;
    float unexplained; // executions that no direct transfer brings, so an indirect jump's
};

struct frame {
    int32_t back;
    struct replay_registers registers;
};

struct walk {
    struct core_state *state;
    const struct core_instruction *instructions;
    size_t count;
    struct position *positions;
    int32_t header;
    uint32_t searches;
    struct replay replay;
    bool is_steady;
    bool is_routed;
    unsigned detour; // steps since the last of the loop's own
    struct frame frames[DEEPEST_CALL];
    unsigned depth;
};

// NO_INDEX unless it is there and has run.
static int32_t index_of(const struct walk *walk, uint64_t address)
{
    size_t low = 0, high = walk->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (walk->instructions[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < walk->count && walk->instructions[low].address == address &&
                   (walk->instructions[low].executions || !walk->state->code->is_counted)
               ? (int32_t)low
               : NO_INDEX;
}

static int32_t after(const struct walk *walk, int32_t index)
{
    return index_of(walk, walk->instructions[index].address + walk->instructions[index].size);
}

// Decodes the instruction when it is first needed. The next call may move the node.
static const struct core_node *node_at(struct walk *walk, int32_t index)
{
    struct core_state *state = walk->state;
    if (!walk->positions[index].node) {
        const struct core_instruction *instruction = &walk->instructions[index];
        struct core_node *node = array_push(&state->nodes);
        *node = (struct core_node){.instruction = instruction, .cycle = NO_INDEX};
        if (!core_decode(state->code, instruction, &node->flow))
            node->flow =
                (struct data_flow){.memory = {FLOW_NONE, FLOW_NONE}, .is_unmodelled = true};
        walk->positions[index].node = (int32_t)state->nodes.count;
    }
    return &state->nodes.items[walk->positions[index].node - 1];
}

// Within the function: the one that follows, and the target of a jump, if the run went that way.
static void successors_of(struct walk *walk, int32_t index, int32_t next[2])
{
    const struct data_flow *flow = &node_at(walk, index)->flow;
    bool jumps = flow->control == CONTROL_JUMP || flow->control == CONTROL_BRANCH;
    bool goes_on = flow->control != CONTROL_JUMP && flow->control != CONTROL_RETURN;
    const struct core_instruction *instruction = &walk->instructions[index];
    if (flow->control == CONTROL_BRANCH && walk->state->code->is_counted) {
        jumps = instruction->taken > 0;
        goes_on = instruction->taken < instruction->executions;
    }
    next[0] = goes_on ? after(walk, index) : NO_INDEX;
    next[1] = jumps && flow->target ? index_of(walk, flow->target) : NO_INDEX;
}

static bool is_inside(const struct walk *walk, int32_t index)
{
    return index != NO_INDEX && (walk->instructions[index].place == CORE_OWN ||
                                 walk->instructions[index].place == CORE_INNER);
}

// A breadth-first search for the nearest of the loop's own instructions.
static bool find_route(struct walk *walk, int32_t start)
{
    CLEANUP_FREE int32_t *queue = memory_zeroed(LONGEST_SEARCH + 2, sizeof *queue);
    size_t queued = 0;
    queue[queued++] = start;
    walk->positions[start].search = ++walk->searches;
    for (size_t i = 0; i < queued && queued < LONGEST_SEARCH; i++) {
        int32_t index = queue[i], next[2];
        if (walk->instructions[index].place == CORE_OWN) {
            for (; index != start; index = walk->positions[index].came_from)
                walk->positions[walk->positions[index].came_from].route = index + 1;
            return walk->is_routed = true;
        }
        successors_of(walk, index, next);
        for (int side = 0; side < 2; side++) {
            if (next[side] == NO_INDEX || walk->positions[next[side]].search == walk->searches)
                continue;
            walk->positions[next[side]].search = walk->searches;
            walk->positions[next[side]].came_from = index;
            queue[queued++] = next[side];
        }
    }
    return false;
}

// As if the function were called again, with other arguments.
static int32_t start_afresh(struct walk *walk)
{
    replay_forget_registers(&walk->replay);
    walk->depth = walk->detour = 0;
    int32_t entry = index_of(walk, walk->state->code->entry);
    return entry != NO_INDEX && find_route(walk, entry) ? entry : walk->header;
}

static double taken_share(const struct walk *walk, int32_t index, const int32_t next[2])
{
    const struct core_instruction *branch = &walk->instructions[index];
    if (walk->state->code->is_counted)
        return MIN_OF((double)branch->taken / (double)branch->executions, 1.0);
    return next[1] <= index ? 0.9 : 0.5;
}

static int32_t choose_side(struct walk *walk, int32_t index, const int32_t next[2])
{
    if (next[0] == NO_INDEX || next[1] == NO_INDEX)
        return MAX_OF(next[0], next[1]);
    if (walk->is_steady && is_inside(walk, next[0]) != is_inside(walk, next[1]))
        return next[is_inside(walk, next[1])];
    float *credit = &walk->positions[index].credit;
    *credit += (float)taken_share(walk, index, next);
    bool taken = *credit >= 0.5F;
    *credit -= (float)taken;
    return next[taken];
}

// The cases of a switch take turns.
static int32_t choose_case(struct walk *walk)
{
    int32_t best = NO_INDEX;
    float all = 0;
    array_for_each (node, &walk->state->nodes) {
        int32_t index = (int32_t)(node->instruction - walk->instructions);
        struct position *position = &walk->positions[index];
        if (position->unexplained <= 0 || node->flow.control == CONTROL_BRANCH)
            continue;
        all += position->unexplained;
        position->credit += position->unexplained;
        if (best == NO_INDEX || position->credit > walk->positions[best].credit)
            best = index;
    }
    if (best != NO_INDEX)
        walk->positions[best].credit -= all;
    return best;
}

static int32_t leave_call(struct walk *walk, bool has_returned)
{
    const struct frame *frame = &walk->frames[--walk->depth];
    replay_end_call(&walk->replay, &frame->registers, has_returned);
    return frame->back;
}

static int32_t follow_call(struct walk *walk, int32_t index, uint64_t target)
{
    int32_t callee = target ? index_of(walk, target) : NO_INDEX;
    if (callee == NO_INDEX || walk->instructions[callee].place != CORE_CALLEE || walk->is_routed ||
        walk->depth == DEEPEST_CALL) {
        replay_opaque_call(&walk->replay);
        return after(walk, index);
    }
    walk->frames[walk->depth++] = (struct frame){after(walk, index), walk->replay.registers};
    replay_begin_call(&walk->replay);
    return callee;
}

// NO_INDEX where the function ends, or the code is not known.
static int32_t next_of(struct walk *walk, int32_t index)
{
    int32_t next[2];
    successors_of(walk, index, next);
    const struct data_flow *flow = &node_at(walk, index)->flow;
    if (flow->control == CONTROL_CALL)
        return follow_call(walk, index, flow->target);
    if (walk->is_routed)
        return walk->positions[index].route - 1;
    if (flow->control == CONTROL_JUMP && !flow->target && is_inside(walk, index))
        return choose_case(walk);
    int32_t chosen = choose_side(walk, index, next);
    return chosen == NO_INDEX && walk->depth ? leave_call(walk, flow->control == CONTROL_RETURN)
                                             : chosen;
}

static int32_t take_step(struct walk *walk, int32_t index)
{
    const struct core_instruction *instruction = &walk->instructions[index];
    node_at(walk, index);
    replay_step(&walk->replay, walk->positions[index].node - 1);
    walk->detour = instruction->place == CORE_OWN ? 0 : walk->detour + 1;
    walk->is_routed &= walk->detour > 0;
    int32_t next = next_of(walk, index);
    struct core_trace *trace = walk->replay.trace;
    trace->steps.items[trace->steps.count - 1].is_taken =
        node_at(walk, index)->flow.control > CONTROL_BRANCH ||
        (next != NO_INDEX && next != index + 1);
    if (walk->detour > LONGEST_DETOUR && !walk->is_routed) {
        while (walk->depth)
            next = leave_call(walk, false);
        if (next != NO_INDEX && !find_route(walk, next))
            next = NO_INDEX;
    }
    if (next != NO_INDEX)
        return next;
    return walk->is_steady && walk->state->code->is_loop ? walk->header : start_afresh(walk);
}

// The trace counts from one of these places to another: beginnings of iterations, or of entries.
struct boundary {
    size_t step;
    int32_t iteration;
};

static bool make_trace(struct walk *walk, bool is_steady, struct core_trace *trace)
{
    replay_init(&walk->replay, walk->state, trace);
    walk->is_steady = is_steady;
    ARRAY(struct boundary) boundaries = {0};
    bool has_left = true;
    for (int32_t index = start_afresh(walk); trace->steps.count < MOST_STEPS;
         index = take_step(walk, index)) {
        has_left |= walk->instructions[index].place == CORE_OUTSIDE;
        if (index != walk->header)
            continue;
        walk->replay.iteration++;
        if (is_steady || has_left || walk->replay.is_fresh)
            *array_push(&boundaries) =
                (struct boundary){trace->steps.count, walk->replay.iteration};
        has_left = false;
        if (trace->steps.count >= LEAST_STEPS &&
            boundaries.count > (is_steady ? LEAST_ITERATIONS : LEAST_ENTRIES))
            break;
    }
    if (boundaries.count >= 2) {
        struct boundary from =
            boundaries.items[MIN_OF((boundaries.count + 1) / 3, boundaries.count - 2)];
        struct boundary to = boundaries.items[boundaries.count - 1];
        trace->from = from.step;
        trace->to = to.step;
        trace->iterations = to.iteration - from.iteration;
    }
    array_deinit(&boundaries);
    replay_deinit(&walk->replay);
    return trace->iterations > 0;
}

// Returns the instructions of an iteration, or 0 if the model cannot do them.
static double survey_own(struct walk *walk)
{
    const struct core_code *code = walk->state->code;
    double iterations = (double)MAX_OF(walk->instructions[walk->header].executions, 1U);
    double own = 0, lost = 0; // the second are transfers to code that is not known
    for (int32_t index = 0; index < (int32_t)walk->count; index++) {
        const struct core_instruction *instruction = &walk->instructions[index];
        if (!is_inside(walk, index) || index_of(walk, instruction->address) != index)
            continue;
        double weight = code->is_counted ? (double)instruction->executions / iterations : 1;
        own += weight;
        const struct data_flow *flow = &node_at(walk, index)->flow;
        if (flow->is_unmodelled && instruction->place == CORE_OWN && weight > MOST_UNMODELLED)
            return 0;
        double taken = flow->control == CONTROL_BRANCH ? (double)instruction->taken / iterations
                       : flow->control == CONTROL_JUMP ? weight
                                                       : 0;
        int32_t next[2];
        successors_of(walk, index, next);
        walk->positions[index].unexplained += index == walk->header ? 0 : (float)(weight - 1e-4);
        for (int side = 0; side < 2; side++) {
            double transfers = side ? taken : weight - taken;
            if (next[side] != NO_INDEX)
                walk->positions[next[side]].unexplained -= (float)transfers;
            else if (instruction->place == CORE_OWN && (!side || flow->target))
                lost += transfers;
        }
    }
    return code->is_loop && code->is_counted && lost > 1 / code->trips + MOST_LOST ? 0 : own;
}

bool core_walk(struct core_state *state)
{
    const struct core_code *code = state->code;
    CLEANUP_FREE struct position *positions =
        memory_zeroed(code->instructions.count + 1, sizeof *positions);
    struct walk walk = {.state = state,
                        .instructions = code->instructions.items,
                        .count = code->instructions.count,
                        .positions = positions};
    walk.header = index_of(&walk, code->header);
    if (!is_inside(&walk, walk.header))
        return false;
    double instructions = survey_own(&walk);
    if (instructions == 0 || !make_trace(&walk, true, &state->steady))
        return false;
    if (code->is_loop && code->is_counted && code->trips * instructions < LONG_ENTRY)
        make_trace(&walk, false, &state->actual);
    return true;
}
