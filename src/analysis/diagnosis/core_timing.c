// Runs a trace through an out-of-order core. Steps are issued in order, as fast as the width, the
// window and the queues allow. Each starts when its inputs are ready and its units have room, and
// they retire in order. The time by which a step delays retirement is its own, which is also how
// sampling shares out time.
#include <math.h>

#include "analysis/diagnosis/core_state.h"
#include "base/cleanup.h"
#include "base/macros.h"

#define FULL 0.99F // of a unit's cycle

enum {
    HORIZON = 1024, // cycles ahead of the issue for which units are booked
    LONGEST_QUEUE = 256,
    FEWEST_TRIPS_TO_FILL = 16,
    MISSES = TIMED_OPERATIONS, // one more unit: the misses that can be under way
    UNITS,
};

// When each of the instructions that wait in it will start: a heap with the earliest first.
struct queue {
    size_t capacity;
    size_t count;
    double starts[LONGEST_QUEUE];
};

struct timed_step {
    double ready; // its result
    double retired;
};

// What a node costs each time. Its mispredictions and misses build up in fractions; see is_due.
struct priced_node {
    bool is_priced;
    struct core_uses uses[2]; // within a line, and across two
    double latency;
    double mispredictions;
    double misses[MEMORY_LEVELS];
};

struct machine {
    const struct core_state *state;
    const struct calibration *calibration;
    const struct core_trace *trace;
    const struct core_cost *costs;
    unsigned flags;
    struct timed_step *steps;
    struct priced_node *nodes;
    float (*booked)[UNITS]; // by cycle, modulo HORIZON
    int64_t first_cycle;    // that is still booked
    struct queue queues[2]; // integer and vector
    double issue;
    double next_taken; // the earliest for the next taken branch
};

// Returns when the queue has room for one more.
static double queue_make_room(struct queue *queue)
{
    if (queue->count < queue->capacity)
        return 0;
    double earliest = queue->starts[0], last = queue->starts[--queue->count];
    size_t hole = 0;
    for (size_t child = 1; child < queue->count; hole = child, child = 2 * child + 1) {
        child += child + 1 < queue->count && queue->starts[child + 1] < queue->starts[child];
        if (last <= queue->starts[child])
            break;
        queue->starts[hole] = queue->starts[child];
    }
    queue->starts[hole] = last;
    return earliest;
}

static void queue_add(struct queue *queue, double start)
{
    size_t hole = queue->count++;
    for (; hole && queue->starts[(hole - 1) / 2] > start; hole = (hole - 1) / 2)
        queue->starts[hole] = queue->starts[(hole - 1) / 2];
    queue->starts[hole] = start;
}

static void forget_past(struct machine *machine)
{
    int64_t now = (int64_t)machine->issue;
    machine->first_cycle = MAX_OF(machine->first_cycle, now - HORIZON);
    while (machine->first_cycle < now)
        memset(machine->booked[machine->first_cycle++ % HORIZON], 0, sizeof *machine->booked);
}

static bool has_room(const struct machine *machine, const struct unit_use *use, int64_t cycle)
{
    for (size_t i = 0; i < use->count; i++)
        if (machine->booked[cycle % HORIZON][use->of[i].unit] >= FULL)
            return false;
    return true;
}

// Returns when it starts. What does not fit in that cycle takes the room of the next ones.
static double book(struct machine *machine, const struct unit_use *use, double ready)
{
    if (machine->flags & TIMING_WITHOUT_UNITS)
        return ready;
    int64_t cycle = (int64_t)ready, end = machine->first_cycle + HORIZON;
    while (cycle < end && !has_room(machine, use, cycle))
        cycle++;
    for (size_t i = 0; i < use->count; i++) {
        float left = (float)use->of[i].cycles;
        for (int64_t later = cycle; left > 0 && later < end; later++) {
            float *booked = &machine->booked[later % HORIZON][use->of[i].unit];
            float taken = MIN_OF(left, 1 - *booked);
            *booked += taken;
            left -= taken;
        }
    }
    return fmax(ready, (double)cycle);
}

// Events come at even intervals, at their observed rate.
static bool is_due(double *credit, double share)
{
    *credit += share;
    bool due = *credit >= 0.5;
    *credit -= due;
    return due;
}

// Returns when the load's data arrives, or 0 if it is in L1.
static double miss(struct machine *machine, const struct core_step *step, double start)
{
    const struct core_observed *seen =
        &machine->state->nodes.items[step->node].instruction->observed;
    double cycles_in_ns = 1e-9 * machine->calibration->clock_hz, arrival = 0;
    for (enum memory_level level = MEMORY_L2; level < MEMORY_LEVELS; level++) {
        if (!is_due(&machine->nodes[step->node].misses[level], seen->served_by[level]))
            continue;
        const struct level_figures *figures = &machine->calibration->levels[level];
        struct unit_use use = {1,
                               {{(enum timed_operation)MISSES, figures->random_ns * cycles_in_ns}}};
        arrival = book(machine, &use, start) + figures->latency_ns * cycles_in_ns;
    }
    return arrival;
}

struct readiness {
    double address;
    double data;
    double store; // the data of the store that it reads, or -1
};

static struct readiness readiness_of(const struct machine *machine, const struct core_step *step)
{
    const struct core_node *nodes = machine->state->nodes.items;
    struct readiness ready = {machine->issue, machine->issue, -1};
    for (unsigned i = 0; i < step->input_count; i++) {
        const struct core_input *input = &step->inputs[i];
        const struct core_step *source = &machine->trace->steps.items[input->step];
        if (machine->costs[step->node].is_cut && source->iteration < step->iteration &&
            nodes[source->node].cycle == nodes[step->node].cycle)
            continue;
        double *slot = input->is_address               ? &ready.address
                       : input->operand == FLOW_MEMORY ? &ready.store
                                                       : &ready.data;
        int32_t origin = core_origin(machine->state, machine->trace, input->step);
        double sooner = core_shortcut(machine->calibration, &machine->costs[origin],
                                      &machine->costs[step->node]);
        *slot = fmax(*slot, machine->steps[input->step].ready - sooner);
    }
    return ready;
}

static struct priced_node *priced(struct machine *machine, int32_t node)
{
    struct priced_node *price = &machine->nodes[node];
    if (!price->is_priced) {
        const struct core_cost *cost = &machine->costs[node];
        price->is_priced = true;
        price->latency = core_operation_latency(machine->calibration, cost);
        for (int splits = 0; splits < 2; splits++)
            price->uses[splits] = core_uses_of(machine->calibration, cost, splits);
    }
    return price;
}

// Returns when it is done.
static double execute(struct machine *machine, size_t number, struct queue *queue)
{
    const struct core_step *step = &machine->trace->steps.items[number];
    const struct core_cost *cost = &machine->costs[step->node];
    const struct priced_node *price = priced(machine, step->node);
    const struct core_uses *uses = &price->uses[step->crosses_line];
    struct readiness ready = readiness_of(machine, step);
    double loaded = 0;
    if (machine->state->nodes.items[step->node].flow.memory.loads) {
        double start = loaded = book(machine, &uses->load, ready.address);
        ready.data = fmax(ready.data, start + core_load_latency(machine->state, step, cost, false));
        if (ready.store >= 0)
            ready.data =
                fmax(ready.data, ready.store + core_load_latency(machine->state, step, cost, true));
        if (machine->flags & CORE_WITH_MISSES)
            ready.data = fmax(ready.data, miss(machine, step, start));
    }
    double start = book(machine, &uses->operations, ready.data);
    if (queue)
        queue_add(queue, uses->operations.count || !uses->load.count ? start : loaded);
    double done = machine->steps[number].ready = start + price->latency;
    return uses->store.count ? book(machine, &uses->store, fmax(done, ready.address)) + 1 : done;
}

static struct queue *queue_of(struct machine *machine, const struct core_step *step)
{
    const struct core_cost *cost = &machine->costs[step->node];
    const struct core_uses *uses = priced(machine, step->node)->uses;
    if (!(uses->operations.count + uses->load.count + uses->store.count) || cost->slots == 0)
        return NULL;
    return &machine->queues[cost->operations[0] >= FIRST_TIMED_VECTOR_OPERATION ||
                            (cost->is_vector_access && uses->store.count)];
}

// How long the front end takes over a transfer of control.
static double taken_cycles(const struct machine *machine, const struct core_step *step)
{
    const struct data_flow *flow = &machine->state->nodes.items[step->node].flow;
    const struct calibration *calibration = machine->calibration;
    if (flow->control >= CONTROL_CALL)
        return calibration->timings[TIMED_CALL][0].interval / 2 * machine->costs[step->node].copies;
    return calibration->timings[flow->target ? TIMED_TAKEN_BRANCH : TIMED_INDIRECT_JUMP][0]
        .interval;
}

static void run_step(struct machine *machine, size_t number)
{
    const struct calibration *calibration = machine->calibration;
    const struct core_step *step = &machine->trace->steps.items[number];
    const struct core_cost *cost = &machine->costs[step->node];
    size_t window = (size_t)calibration->window;
    double slots = cost->slots / calibration->issue_width;
    machine->issue += slots;
    if (number >= window)
        machine->issue = fmax(machine->issue, machine->steps[number - window].retired);
    struct queue *queue = queue_of(machine, step);
    if (queue)
        machine->issue = fmax(machine->issue, queue_make_room(queue));
    if (step->is_taken && cost->copies > 0) {
        machine->issue = fmax(machine->issue, machine->next_taken);
        machine->next_taken = machine->issue + taken_cycles(machine, step);
    }
    forget_past(machine);
    double done = execute(machine, number, queue);
    machine->steps[number].retired =
        fmax(done, number ? machine->steps[number - 1].retired + slots : 0);
    const struct core_observed *seen =
        &machine->state->nodes.items[step->node].instruction->observed;
    if (machine->flags & CORE_WITH_MISPREDICTIONS &&
        is_due(&machine->nodes[step->node].mispredictions, seen->mispredicted))
        machine->issue = done + fmax(calibration->misprediction_cycles - 2, 0);
}

static void add_use(double *sums, const struct unit_use *use)
{
    for (size_t i = 0; i < use->count; i++)
        sums[use->of[i].unit] += use->of[i].cycles;
}

// A loop does some of its work while the code before it is still retiring, and that code is charged
// with the time. That is right for a few trips, but a loop is no faster than its busiest unit.
static double least_own_cycles(const struct machine *machine)
{
    const struct core_trace *trace = machine->trace;
    double sums[UNITS] = {0}, most = 0;
    for (size_t i = trace->from; i < trace->to; i++) {
        const struct core_step *step = &trace->steps.items[i];
        const struct core_uses *uses = &machine->nodes[step->node].uses[step->crosses_line];
        if (!core_node_is_own(&machine->state->nodes.items[step->node]))
            continue;
        add_use(sums, &uses->load);
        add_use(sums, &uses->operations);
        add_use(sums, &uses->store);
    }
    for (size_t unit = 0; unit < UNITS; unit++)
        most = fmax(most, sums[unit]);
    return most / trace->iterations;
}

struct core_time core_time_trace(const struct core_state *state, const struct core_trace *trace,
                                 const struct core_cost *costs, unsigned flags)
{
    const struct calibration *calibration = state->calibration;
    CLEANUP_FREE struct timed_step *steps = memory_zeroed(trace->to, sizeof *steps);
    CLEANUP_FREE struct priced_node *nodes = memory_zeroed(state->nodes.count, sizeof *nodes);
    CLEANUP_FREE float(*booked)[UNITS] = memory_zeroed(HORIZON, sizeof *booked);
    struct machine machine = {state, calibration, trace, costs,
                              flags, steps,       nodes, .booked = booked};
    machine.queues[0].capacity = (size_t)fmin(fmax(calibration->integer_queue, 1), LONGEST_QUEUE);
    machine.queues[1].capacity = (size_t)fmin(fmax(calibration->vector_queue, 1), LONGEST_QUEUE);
    struct core_time time = {0};
    for (size_t i = 0; i < trace->to; i++) {
        run_step(&machine, i);
        if (i < MAX_OF(trace->from, 1U))
            continue;
        double cycles = (steps[i].retired - steps[i - 1].retired) / trace->iterations;
        enum core_place place = state->nodes.items[trace->steps.items[i].node].instruction->place;
        time.own += place == CORE_OWN ? cycles : 0;
        time.with_calls += place == CORE_OWN || place == CORE_CALLEE ? cycles : 0;
    }
    if (!(flags & TIMING_WITHOUT_UNITS) && state->code->trips >= FEWEST_TRIPS_TO_FILL)
        time.own = fmax(time.own, least_own_cycles(&machine));
    time.with_calls = fmax(time.with_calls, time.own);
    return time;
}
