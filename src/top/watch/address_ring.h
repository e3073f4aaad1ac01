// Has the kernel sample where a running thread is in user mode, on its CPU clock.
#pragma once

#include "sources/perf_open.h"
#include "top/watch/code_files.h"

// `{0}` is closed.
struct address_ring {
    const struct perf_event_mmap_page *page;
    uint64_t taken; // bytes
};

// The kernel's answer: no reason if the ring is open. It keeps no descriptor.
struct refusal address_ring_open(struct address_ring *ring, pid_t tid, uint64_t period_ns);
void address_ring_close(struct address_ring *ring);
// Adds the samples since the last call, or as many of the latest as the ring holds.
void address_ring_drain(struct address_ring *ring, address_list *addresses);

extern const struct refusal refusal_no_locked_memory;
