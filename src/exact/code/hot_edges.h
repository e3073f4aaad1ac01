// Now and then a thread searches its counters for edges that it takes often. Their landings move to
// the front (landings.h), and the hottest get hot paths (hot_paths.h).
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct hot_edge_search {
    uint64_t ticks; // that have found the thread in the code cache, since its counters were 0
    uint64_t next_tick;
    uint32_t pause;
};

// For each such tick. True if hot_edges_search is due.
bool hot_edges_tick(struct hot_edge_search *search);
// The caller holds the process lock.
void hot_edges_search(struct thread *thread);
