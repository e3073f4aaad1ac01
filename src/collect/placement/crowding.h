// The time that threads lose by sharing a core while other cores idle.
#pragma once

#include "collect/placement/topology.h"

// What one thread did in an interval.
struct cpu_use {
    size_t cpu; // on which it was at the end; one that the topology has
    uint64_t running_ns;
    uint64_t waiting_ns; // ready to run
    uint64_t *lost_ns;   // is added to
};

typedef ARRAY(struct cpu_use) cpu_use_list;

// No more is lost in all than the idle cores could have given.
void crowding_charge(const struct topology *topology, const cpu_use_list *uses,
                     uint64_t interval_ns);
