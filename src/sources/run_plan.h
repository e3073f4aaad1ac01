// What a run counts: from which source, with which events, and how they share the counters.
// Private to this folder.
#pragma once

#include "sources/counters.h"
#include "sources/plan.h"

struct run_plan {
    struct arena arena;
    struct cores cores;
    bool uses_pmu;
    struct refusal no_pmu; // the answer, if not, to all that needs it
    struct plan totals;
    struct plan samplers; // the quantities that are also sampled by function
};

// `run` starts as {0} and must stay where it is. It needs run_plan_deinit even after a failure.
MUST_USE struct error *run_plan_init(struct run_plan *run, const struct counter_request *request);
void run_plan_deinit(struct run_plan *run);
