// The caches and the cores that the calibration runs on. It is always the real machine, whatever
// FATHOM_SYSFS_ROOT says.
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/calibration.h"

struct calibration_topology {
    uint64_t cache_bytes[MEMORY_DRAM]; // 0 for a level that the machine lacks
    uint64_t last_cache_bytes;
    unsigned last_caches; // that the cores have between them
    ARRAY(int) cores;     // one CPU of each that may be used
    unsigned cpus;
};

// The CPUs that this process may use. With `whole_job`, all that its cpuset has: a launcher binds
// each rank, and so its collector, to a part of what the job was given.
unsigned calibration_cpu_count(bool whole_job);
// With `whole_job`, the calling process is left unbound.
void calibration_topology_init(struct calibration_topology *topology, bool whole_job);
void calibration_pin(int cpu);
