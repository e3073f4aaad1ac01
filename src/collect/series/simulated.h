// Writes the simulated counts of a series, and the time that the simulation took in each stretch.
#pragma once

#include "collect/series/series.h"
#include "collect/simulation/sum.h"

// `total` is the host's, which the stretches are scaled to agree with.
void series_write_simulated(const struct series *series, struct profile_writer *writer,
                            profile_id host, const struct simulated_sum *total, bool is_full);
