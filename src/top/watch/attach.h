// Gives each busy thread the best source that it can have, and the busiest what there is too little
// of.
#pragma once

#include "top/watch/nodes.h"
#include "top/watch/pmu.h"
#include "top/watch/shortage.h"
#include "top/watch/tasks.h"

extern const struct refusal refusal_no_descriptors;

// Returns the shortages that it met. Samples are `period_ns` of CPU time apart.
unsigned attach_sources(struct tasks *tasks, const struct nodes *nodes, const struct pmu *pmu,
                        uint64_t period_ns);
