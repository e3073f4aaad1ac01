// How well the memory nodes that hold a process's data match those on which its threads run.
#pragma once

#include "collect/placement/topology.h"

// Both are indexed by the node's number, and reach to the topology's last node.
struct locality {
    uint64_t *bytes; // at the last look
    uint64_t *cpu_ns;
};

void locality_init(struct locality *locality, const struct topology *topology);
void locality_deinit(struct locality *locality);

// Counts the process's own pages. This walks its page tables, so it is slow for a large one.
void locality_look(struct locality *locality, const struct topology *topology, pid_t pid);

uint64_t locality_bytes(const struct locality *locality, const struct topology *topology);
// The share of the data that would have to move for each node to hold as large a share as it has of
// the CPU time. Which thread uses which page is not known, so at least this much is remote.
double locality_remote_share(const struct locality *locality, const struct topology *topology);
