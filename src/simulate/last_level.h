// What the threads under one last-level cache share. They hand their requests over in batches, so
// that the lock is taken once for thousands of accesses.
#pragma once

#include "simulate/block_table.h"
#include "simulate/cache.h"

struct last_level {
    struct cache cache; // for detailed bursts; it has no entries if it would be too large
    struct reuse_stack stack;
    uint64_t lines;
    bool is_exact;     // it sees every access, and so is never cold
    uint64_t burst_ns; // the start of the burst that it holds
    // Of that burst:
    struct reuse_odds odds;
    uint32_t unknown;
    uint32_t stale; // of those
    uint64_t accesses;
    bool is_late; // its last third has begun
    uint32_t late_unknown;
    uint64_t late_accesses;
};

enum request_kind {
    REQUEST_READ,
    REQUEST_READ_TO_WRITE,
    REQUEST_WRITE, // of a line that a nearer cache holds
    REQUEST_INVALIDATE,
};

struct request {
    uint64_t line : 60;
    uint64_t kind : 2;
    uint64_t is_filtered : 1;
    uint64_t is_certain : 1; // a warm L2 would have missed too
    struct access_counts *counts;
};

void last_level_init(struct last_level *level, const struct simulation_setup *setup,
                     struct carver *carver);

// The caller of these holds the lock of this level. The first thread into a burst resets it.
void last_level_enter_burst(struct last_level *level, uint64_t start_ns, bool is_detailed);
// `cold_share` is what part of a cold start's first uses to count for the thread, in ODDS_UNIT.
// For each request, `sightings` gets a bit for each enum sighting_kind that is due.
void last_level_serve(struct last_level *level, const struct request *requests, size_t count,
                      struct observed_thread *thread, uint32_t cold_share, uint8_t *sightings);
