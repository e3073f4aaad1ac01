#include "analysis/simulation.h"

#include <math.h>

#include "analysis/analysis.h"

static double clock_of_process(const struct profile *profile, profile_id process)
{
    size_t host = (size_t)profile->processes.items[process].host;
    return host < profile->machines.count ? profile->machines.items[host].calibration.clock_hz : 0;
}

// Each process weighs as much as its CPU time, so that their cycles add up to the run's.
static double mean_clock(const struct analysis *analysis)
{
    const double least_weight = 1e-9;
    double cycles = 0, seconds = 0;
    for (const struct scope *process = analysis->run.first_child; process;
         process = process->next_sibling) {
        double hz = clock_of_process(analysis->profile, process->id);
        double weight = fmax(subject_value(&process->subject, "cpu_seconds"), least_weight);
        cycles += weight * hz;
        seconds += hz > 0 ? weight : 0;
    }
    return seconds > 0 ? cycles / seconds : 0;
}

void simulation_build(struct analysis *analysis)
{
    struct simulation *simulation = &analysis->simulation;
    array_for_each (setting, &analysis->profile->settings) {
        if (strcmp(setting->section, "simulation") != 0)
            continue;
        if (strcmp(setting->name, "caches") == 0)
            simulation->caches = setting->value;
        if (strcmp(setting->name, "mode") == 0) {
            simulation->is_sampled |= strcmp(setting->value, "sampled") == 0;
            simulation->is_full |= strcmp(setting->value, "full") == 0;
        }
    }
    if (strcmp(analysis->profile->run.counters, "exact") == 0)
        simulation->clock_hz = mean_clock(analysis);
}

struct reading simulation_own_seconds(const struct subject *subject)
{
    const struct simulation *simulation = &subject->analysis->simulation;
    if (simulation->is_full)
        return reading_absent("the full simulation took most of the time",
                              "use --simulate=sampled");
    struct reading cpu = subject_reading(subject, "cpu_seconds");
    if (!simulation->is_sampled || !reading_is_present(cpu))
        return cpu;
    double added = subject_value(subject, "simulation_seconds");
    if (added > 0 && added >= cpu.value)
        return reading_absent("it ran almost only during bursts of simulation",
                              "use --simulate=off");
    cpu.value -= added;
    return cpu;
}

struct reading simulation_clock(const struct subject *subject)
{
    const struct analysis *analysis = subject->analysis;
    double hz = 0;
    if (subject->lookup == analysis->run.subject.lookup && subject != &analysis->run.subject) {
        const struct scope *scope = (const struct scope *)subject;
        hz = clock_of_process(analysis->profile,
                              (scope->parent->parent ? scope->parent : scope)->id);
    }
    return (struct reading){.value = hz > 0 ? hz : analysis->simulation.clock_hz,
                            .source = READING_SAMPLED,
                            .estimate = true};
}

struct reading simulation_cycles(const struct subject *subject)
{
    struct reading seconds = simulation_own_seconds(subject), clock = simulation_clock(subject);
    return reading_derive(roundl(seconds.value * clock.value), seconds, clock);
}
