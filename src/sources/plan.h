// Which events to open for the quantities and events that were asked for, and how.
#pragma once

#include "base/install.h"
#include "sources/event_name.h"
#include "sources/perf_open.h"

#define NO_EVENT SIZE_MAX

struct planned_event {
    struct perf_event_attr attr;
    const struct core_kind *kind; // NULL if it needs no core PMU
    // On a hybrid CPU, the event of its kind of core that is always on a counter, so that its
    // running time is the time spent on such cores. Otherwise NO_EVENT.
    size_t clock;
    // The rest is set by turns.h.
    bool pinned; // in the totals, where it then never waits for a counter
    bool pinned_in_regions;
    unsigned repeats;  // how many more times the totals open it, to get more of the turns
    uint64_t round_ns; // in which all that a thread has open gets a turn; 0 if nothing waits
};

// What one kind of core adds to a measure.
struct measure_part {
    const struct core_kind *kind;
    const struct cpu_rule *rule;   // NULL: the count of the one event
    const struct formula *formula; // one of the rule's
    ARRAY(size_t) events;          // one for each name in the formula
    size_t clock;
    struct refusal lack; // why there are no events
};

// A quantity or a named event.
struct measure {
    const char *name;
    bool never_zero;
    struct refusal refusal; // known before anything is opened; there are then no parts
    ARRAY(struct measure_part) parts;
};

// When each thread gets the PMU's events for itself, beside the totals.
enum thread_counters {
    THREAD_COUNTERS_AT_ONCE,
    THREAD_COUNTERS_UNLESS_ALONE, // they would take turns from others
    THREAD_COUNTERS_NEVER,
};

// Starts as {.catalog = ..., .cores = ...}.
struct plan {
    const struct catalog *catalog;
    struct cores *cores;
    bool splits; // it uses no merged formula, so that more quantities share their events
    enum thread_counters thread_counters;
    struct arena arena;
    ARRAY(struct planned_event) events;
    ARRAY(struct measure) measures;
};

void plan_deinit(struct plan *plan);

// NULL if there is none.
const struct measure *plan_find(const struct plan *plan, const char *name);

// These do nothing if the plan has the name, which must outlive it.
void plan_add_refusal(struct plan *plan, const char *name, struct refusal refusal);
MUST_USE struct error *plan_add_quantity(struct plan *plan, const struct definition *quantity);
// If `no_pmu` is not NULL, it is the answer to an event that needs the core PMU.
MUST_USE struct error *plan_add_event(struct plan *plan, const char *name,
                                      const struct refusal *no_pmu);
