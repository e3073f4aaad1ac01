// Finds the loops that did a noticeable part of a run's floating-point work.
#pragma once

#include "collect/code/tally.h"
#include "profile/writer.h"

void loops_write(const struct tally *tally, uint64_t run_flops, struct profile_writer *writer);
