// Which events to open for the quantities and events that were asked for, and in which groups.
#pragma once

#include "base/install.h"
#include "sources/event_name.h"
#include "sources/perf_open.h"

#define NO_EVENT SIZE_MAX

struct planned_event {
    struct perf_event_attr attr;
    const struct core_kind *kind; // NULL if it needs no core PMU
    size_t leader;                // of its group; its own index if it leads
    // On a hybrid CPU, the event of its kind of core that is always on a counter, so that its
    // running time is the time spent on such cores. Otherwise NO_EVENT.
    size_t clock;
    bool pinned; // its group is all that its PMU counts for us, so it need never give way
    bool pinned_in_regions;
};

// What one kind of core adds to a measure.
struct measure_part {
    const struct core_kind *kind;
    const struct cpu_rule *rule; // NULL: the count of the one event
    ARRAY(size_t) events;        // one for each name in the rule's formula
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

// Starts as {.catalog = ..., .cores = ...}.
struct plan {
    const struct catalog *catalog;
    struct cores *cores;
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
