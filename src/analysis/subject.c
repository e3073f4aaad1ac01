#include "analysis/subject.h"

#include "analysis/analysis.h"

enum {
    INSTRUCTIONS_PER_STRAY_FLOP = 1000
};

struct attempt {
    const struct subject *subject;
    bool may_estimate;
    bool lacked_cycles;
};

static bool look_up_or_estimate(void *context, const struct term *term, struct reading *reading)
{
    struct attempt *attempt = context;
    const struct subject *subject = attempt->subject;
    const struct analysis *analysis = subject->analysis;
    struct quantity quantity = term->definition
                                   ? analysis->quantities.by_definition[term->definition->index]
                                   : quantity_named(analysis->profile, term->text);
    bool found = subject->lookup(subject, &quantity, reading);
    if (found && reading_is_present(*reading))
        return true;
    bool is_cycles = quantity.kind == QUANTITY_CYCLES;
    attempt->lacked_cycles |= is_cycles;
    if (!attempt->may_estimate || !(is_cycles || quantity.kind == QUANTITY_CLOCK_HZ))
        return found;
    *reading = is_cycles ? simulation_cycles(subject) : simulation_clock(subject);
    return true;
}

// Estimated cycles are the last resort, so a formula that can do without them stays a measurement.
static struct reading evaluate(const struct subject *subject, const char *name,
                               const struct definition *definition)
{
    const struct term term = {.text = name, .definition = definition};
    struct attempt attempt = {.subject = subject};
    struct reading reading = term_evaluate(&term, look_up_or_estimate, &attempt);
    if (reading_is_present(reading) || !attempt.lacked_cycles ||
        !(subject->analysis->simulation.clock_hz > 0))
        return reading;
    attempt.may_estimate = true;
    return term_evaluate(&term, look_up_or_estimate, &attempt);
}

struct reading subject_reading(const struct subject *subject, const char *name)
{
    return evaluate(subject, name, catalog_find(subject->analysis->catalog, name));
}

// A comparison applies the labels of one run to the others, which have catalogs of their own.
struct reading subject_labelled(const struct subject *subject, const struct label *label)
{
    return label->catalog == subject->analysis->catalog
               ? evaluate(subject, label->name, label->definition)
               : subject_reading(subject, label->name);
}

struct reading subject_tool_event(const struct subject *subject, const struct tool_event *event)
{
    return *event->counted ? subject_reading(subject, event->counted)
                           : reading_absent(event->why_not, NULL);
}

double subject_value(const struct subject *subject, const char *name)
{
    struct reading reading = subject_reading(subject, name);
    return reading_is_present(reading) ? (double)reading.value : 0;
}

bool subject_hardly_has_flops(const struct subject *subject)
{
    struct reading flops = subject_reading(subject, "flops");
    return reading_is_present(flops) &&
           flops.value * INSTRUCTIONS_PER_STRAY_FLOP <= subject_value(subject, "instructions");
}

struct reading reading_of_row(const struct profile_reading *row)
{
    struct reading reading = reading_absent(row->reason, row->remedy);
    reading.value = row->value;
    reading.estimate = row->estimate;
    reading.partial = row->partial;
    reading.error_bound = row->error_bound;
    if (!row->reason && !reading_source_parse(row->source, &reading.source))
        return reading_absent(UNKNOWN_SOURCE, NULL);
    return reading;
}

struct times times_of_row(const struct profile *profile, const struct profile_context_time *row)
{
    profile_id location = profile->contexts.items[row->context].location;
    return (struct times){
        .samples = row->samples,
        .cpu_ns = row->cpu_ns,
        .spin_ns = profile->locations.items[location].spinning ? row->cpu_ns : 0,
        .off_cpu_ns = row->off_cpu_ns,
        .preempted_ns = row->preempted_ns,
    };
}

void times_add(struct times *sum, struct times more)
{
    sum->samples += more.samples;
    sum->cpu_ns += more.cpu_ns;
    sum->preempted_ns += more.preempted_ns;
    sum->spin_ns += more.spin_ns;
    sum->off_cpu_ns += more.off_cpu_ns;
}
