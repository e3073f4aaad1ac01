// Turns what counters hold into the readings of measures.
#pragma once

#include "sources/bank.h"

// `counters` has one for each of the plan's events.
struct reading measure_reading(const struct plan *plan, const struct measure *measure,
                               const struct counter *counters);

// Of the time for which it should have, the least that any of the PMU's events has counted. Those
// that never did are absent, and left out.
double least_counted_share(const struct plan *plan, const struct counter *counters);

// How much one count of an event adds to a part of a measure. False unless the part is a plain
// weighted sum of its events.
bool part_weight(const struct measure_part *part, size_t event, double *weight);
