// The job's choice of simulation, as this process has read it.
#pragma once

#include <stddef.h>

#include "simulate/setup.h"

extern struct simulation_setup simulation;

// Its mode is SIMULATION_OFF if the job has none. Ranks that join later shrink each one's share of
// the last level, so it is read again before that is built.
void simulation_read_setup(void);

// Zeroed memory for the simulation, or NULL. The caller holds the process lock.
void *simulation_map(size_t size);
