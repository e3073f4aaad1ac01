// Whatever has counts: the run, a process, a thread, a module, a function, a line or a loop.
#pragma once

#include "analysis/quantities.h"
#include "base/macros.h"
#include "catalog/tool_events.h"

struct analysis;
struct label;

// The first member of each of those.
struct subject {
    const struct analysis *analysis;
    // Gives what was recorded of the quantity, be it present or absent; false if nothing was.
    bool (*lookup)(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading);
};

// The reading of any quantity, event or metric.
struct reading subject_reading(const struct subject *subject, const char *name);
// The same for the label's name, but faster.
struct reading subject_labelled(const struct subject *subject, const struct label *label);
struct reading subject_tool_event(const struct subject *subject, const struct tool_event *event);
// Its value, or 0 if it is absent: for sorting and thresholds, never for showing.
double subject_value(const struct subject *subject, const char *name);
// Whether it is known to have so few FLOPs that their kind does not matter, as a shell has.
bool subject_hardly_has_flops(const struct subject *subject);

// The reason and the remedy, for a part of a run whose caches were simulated.
#define NOT_SIMULATED "no burst of simulation covered it", REMEDY_SIMULATE_FULLY
#define UNKNOWN_SOURCE "its source is unknown to this version of fathom"

struct reading reading_of_row(const struct profile_reading *row);

// Sampled time. Spin-waiting is a part of the time on the CPU, and preemption of that off it.
struct times {
    uint64_t samples;
    uint64_t cpu_ns;
    uint64_t spin_ns;
    uint64_t off_cpu_ns;
    uint64_t preempted_ns;
};

struct times times_of_row(const struct profile *profile, const struct profile_context_time *row);
void times_add(struct times *sum, struct times more);

static inline uint64_t times_work_ns(const struct times *times)
{
    return times->cpu_ns - times->spin_ns;
}

static inline uint64_t times_all_ns(const struct times *times)
{
    return times->cpu_ns + times->off_cpu_ns;
}

// The part of a row's time off the CPU in which the thread waited for something other than a CPU.
static inline uint64_t row_blocked_ns(const struct profile_context_time *row)
{
    return row->off_cpu_ns - MIN_OF(row->preempted_ns, row->off_cpu_ns);
}
