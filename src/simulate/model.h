// One thread's model of its core: it replays the thread's trace through the caches, the TLB and the
// branch predictor, and counts what happens for each access and branch.
//
// It calls nothing of the system's, and so can be tested with made-up traces. What it needs from
// its owner goes through `struct model_owner`.
#pragma once

#include "base/address_range.h"
#include "simulate/cold_start.h"
#include "simulate/first_level.h"
#include "simulate/predictor.h"
#include "simulate/schedule.h"
#include "simulate/sharing.h"
#include "simulate/sightings.h"

enum {
    MODEL_REQUESTS = 2048,
    RECENT_STORES = 256,
    LAST_STEP_BITS = 11,
};

struct model;

enum model_share {
    MODEL_LAST_LEVEL,
    MODEL_SHARED_LINES,
};

struct model_owner {
    // These guard what threads share.
    void (*lock)(struct model *model, enum model_share share);
    void (*unlock)(struct model *model, enum model_share share);
    // The table of blocks is full. The owner publishes it, with model_publish.
    void (*make_room)(struct model *model);
    bool (*is_in_huge_page)(uint64_t address);
    struct sighted_object (*object_at)(uint64_t address);
};

struct model {
    const struct model_owner *owner;
    struct last_level *last_level;
    struct shared_lines *shared_lines;
    struct observed_thread *totals;
    uint32_t thread; // any number that no other thread has
    bool is_exact;   // it sees every access of the thread

    // Of the present burst:
    struct burst burst;
    bool is_warm;        // its warm-up is over
    uint64_t now_ns;     // of the trace at hand
    uint32_t cold_share; // of the last burst's first uses, those that were taken for misses
    uint64_t replays;    // traces so far
    uint64_t streamed_line;

    struct block_table blocks;
    struct sighting_pool sightings;
    struct block_counts *jumped_from; // an indirect branch whose target comes next
    struct first_level l1;
    struct cache l2;
    struct cache tlb; // its dirty entries are those that this burst has used
    uint64_t tlb_evictions;
    uint64_t tlb_old_hits; // first uses of pages that an earlier burst left
    bool tlb_overflows;
    struct reuse_stack filtered_l2;
    // Of the burst, before `filtered_l2` had filled and after.
    struct l2_traffic {
        uint64_t accesses;
        uint64_t new_lines;
        uint64_t stale_lines; // of those: the ones that earlier bursts have left in the model
    } l2_filling, l2_filled;
    struct predictor predictor;
    struct written_lines written;
    uint32_t sequence; // of the accesses whose patterns are watched
    struct recent_store {
        uint64_t address;
        uint64_t instruction;
        uint32_t sequence;
    } stores[RECENT_STORES];
    // By a hash of the access, since one instruction may be in several blocks.
    struct last_step {
        uint64_t access;
        uint64_t address;
        int64_t step;
    } last_steps[1 << LAST_STEP_BITS];
    uint64_t reported_accesses; // of the thread's total, to the last level
    size_t request_count;
    struct request requests[MODEL_REQUESTS];
    struct observed_thread warm_up_totals; // where the counts of a warm-up go
};

// The model is zeroed. The caller then sets the first five members.
void model_init(struct model *model, const struct simulation_setup *setup, struct carver *carver);

void model_begin_burst(struct model *model, struct burst burst);
// `now_ns` is when the trace ended. A detailed burst's first traces only warm the models up.
void model_replay(struct model *model, const uint64_t *trace, size_t words, uint64_t now_ns);

struct model_visitor {
    // Each gives the sums to add to, or NULL to drop a few counts that are not worth a record.
    struct observed_access *(*access)(const struct traced_block *block,
                                      const struct traced_access *access, uint64_t executions);
    struct observed_branch *(*branch)(const struct traced_block *block, uint64_t executions);
    // Takes what an access that has sums was seen to touch, one object at a time.
    void (*object)(const struct traced_block *block, const struct traced_access *access,
                   uint64_t object, const struct sightings *sightings);
};

// Adds what the model has counted to the visitor's sums, and forgets all blocks.
// `all_fits` is as for cold_start_of.
void model_publish(struct model *model, const struct model_visitor *visitor, bool all_fits);
