#include "sources/scaling.h"

#include <math.h>

struct inputs {
    const struct plan *plan;
    const struct measure_part *part;
    const struct counter *counters;
};

static struct reading refused(struct refusal refusal)
{
    return reading_absent(refusal.reason, refusal.remedy);
}

// For how long it would have counted with a counter to itself.
static uint64_t wanted_ns_of(const struct plan *plan, const struct counter *counters, size_t index)
{
    size_t clock = plan->events.items[index].clock;
    return clock == NO_EVENT ? counters[index].raw.enabled_ns : counters[clock].raw.running_ns;
}

double least_counted_share(const struct plan *plan, const struct counter *counters)
{
    double least = 1;
    for (size_t i = 0; i < plan->events.count; i++) {
        uint64_t running_ns = counters[i].raw.running_ns;
        uint64_t wanted_ns = wanted_ns_of(plan, counters, i);
        if (plan->events.items[i].kind && running_ns && wanted_ns)
            least = fmin(least, (double)running_ns / (double)wanted_ns);
    }
    return least;
}

static struct reading event_reading(const struct inputs *inputs, size_t index)
{
    const struct planned_event *event = &inputs->plan->events.items[index];
    const struct counter *counter = &inputs->counters[index];
    if (counter->refusal.reason)
        return refused(counter->refusal);
    const struct perf_count *raw = &counter->raw;
    uint64_t wanted_ns = wanted_ns_of(inputs->plan, inputs->counters, index);
    if (raw->enabled_ns == 0)
        return reading_absent("it never ran while it had counters", NULL);
    if (raw->running_ns == 0)
        return reading_absent("no counter was ever free for it: the counters were busy",
                              "count fewer events, run for longer, or stop other profilers");

    struct reading reading =
        reading_of(raw->count, event->kind ? READING_HARDWARE : READING_KERNEL);
    // Where an event is open several times, two may have counted at once.
    if (event->kind && (raw->running_ns < wanted_ns || counter->is_repeated)) {
        reading.value = reading.value * wanted_ns / raw->running_ns;
        reading.estimate = true;
    }
    return reading;
}

static size_t event_of_label(const struct measure_part *part, const char *label)
{
    size_t use = 0;
    while (strcmp(part->formula->names.items[use].text, label) != 0)
        use++;
    return part->events.items[use];
}

static struct reading labelled_reading(void *context, const struct term *label)
{
    const struct inputs *inputs = context;
    return event_reading(inputs, event_of_label(inputs->part, label->text));
}

static struct reading part_reading(struct inputs *inputs)
{
    const struct measure_part *part = inputs->part;
    if (part->lack.reason)
        return refused(part->lack);
    if (!part->rule)
        return event_reading(inputs, part->events.items[0]);
    struct reading reading = formula_evaluate(part->formula, labelled_reading, inputs);
    reading.estimate |= part->rule->estimate;
    return reading;
}

// A kind of core on which nothing ran adds nothing, even if it could not have counted.
static bool was_idle(const struct measure_part *part, const struct counter *counters)
{
    return part->clock != NO_EVENT && counters[part->clock].raw.enabled_ns > 0 &&
           counters[part->clock].raw.running_ns == 0;
}

struct reading measure_reading(const struct plan *plan, const struct measure *measure,
                               const struct counter *counters)
{
    if (measure->refusal.reason)
        return refused(measure->refusal);
    struct reading sum = reading_of(0, READING_KERNEL);
    size_t idle = 0;
    array_for_each (part, &measure->parts) {
        if (part->clock != NO_EVENT && counters[part->clock].refusal.reason)
            return refused(counters[part->clock].refusal);
        if (was_idle(part, counters)) {
            idle++;
            continue;
        }
        struct reading reading = part_reading(&(struct inputs){plan, part, counters});
        sum = reading_derive(sum.value + reading.value, sum, reading);
    }
    if (idle == measure->parts.count)
        return reading_absent("the program never ran on the kind of core that counts it", NULL);
    // A difference of estimates can come out below zero.
    sum.estimate |= sum.value < 0;
    sum.value = fminl(roundl(fmaxl(sum.value, 0)), UINT64_MAX);
    return sum;
}

struct unit_counts {
    const struct measure_part *part;
    size_t event; // counts `amount`; all others count nothing
    long double amount;
};

static struct reading unit_reading(void *context, const struct term *label)
{
    const struct unit_counts *unit = context;
    return reading_of(event_of_label(unit->part, label->text) == unit->event ? unit->amount : 0,
                      READING_HARDWARE);
}

bool part_weight(const struct measure_part *part, size_t event, double *weight)
{
    const struct formula *formula = part->formula;
    struct reading one =
        formula_evaluate(formula, unit_reading, &(struct unit_counts){part, event, 1});
    struct reading two =
        formula_evaluate(formula, unit_reading, &(struct unit_counts){part, event, 2});
    *weight = (double)one.value;
    return !one.reason && !two.reason && one.value > 0 && two.value == 2 * one.value;
}
