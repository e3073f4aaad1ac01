// Which core and memory node each CPU belongs to, and how long each has been busy.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/ranges.h"

enum {
    MOST_CPUS = 8192,
    MOST_NODES = 1024,
};

struct cpu {
    int core; // the first of the CPUs that are its hardware threads
    int node;
    bool is_usable; // online, and not denied to the job by its control group
    uint64_t busy_ns;
    uint64_t idle_ns; // between the last two updates
};

struct topology {
    ARRAY(struct cpu) cpus;
    number_list nodes; // those that have CPUs
};

void topology_init(struct topology *topology);
void topology_deinit(struct topology *topology);

// Sets each CPU's idle time, in the `interval_ns` since the last call.
void topology_update(struct topology *topology, uint64_t interval_ns);

// Adds the CPUs on which a thread may run; 0 is the caller.
void affinity_list(pid_t tid, number_list *cpus);
