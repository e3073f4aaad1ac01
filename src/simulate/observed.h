// What the bursts have seen of one access or branch, or of one thread. These are raw sums, as the
// ledger keeps them; the collector scales them up to the exact executions.
#pragma once

#include <stdint.h>

// A count, with what is needed to tell how much it varies from burst to burst.
struct observed_count {
    uint64_t sum;
    uint64_t squares; // over bursts: count^2 / executions, times OBSERVED_SQUARE_UNIT
};

enum {
    OBSERVED_SQUARE_UNIT = 1 << 16
};

// In detailed bursts, after their warm-up. A sampled run starts each with its outer caches empty,
// and counts only the misses that a warm cache would have had too, so those are lower bounds.
struct observed_in_detail {
    uint64_t bursts;
    uint64_t executions;
    struct observed_count l1_misses;
    struct observed_count l2_misses;
    struct observed_count last_misses;
    struct observed_count tlb_misses;
    uint64_t written_bytes; // to memory
};

// Through the filter, and multiplied by its ratio.
struct observed_by_filter {
    uint64_t bursts;
    uint64_t executions;
    struct observed_count l2_misses;
    struct observed_count last_misses;
    uint64_t written_bytes;
    uint64_t guessed_misses;    // the most by which the burst's cold start can have put them out
    uint64_t half_cache_misses; // hits that would miss in half of the last level
};

// A value that most of a series had, by Boyer and Moore's vote. It means nothing if none had most.
struct majority {
    int64_t value;
    uint64_t lead;
};

static inline void majority_add(struct majority *majority, int64_t value, uint64_t votes)
{
    if (majority->value == value)
        majority->lead += votes;
    else if (majority->lead >= votes)
        majority->lead -= votes;
    else
        *majority = (struct majority){value, votes - majority->lead};
}

// How an access moves through memory, and who else uses what it touches.
struct observed_pattern {
    uint64_t steps;         // from one execution to the next
    uint64_t regular_steps; // as long as the one before
    struct majority stride;
    uint64_t split;        // of its steps: those that spanned two lines
    uint64_t l1_conflicts; // of observed_in_detail's misses
    uint64_t lines;        // that it brought into L1, and that have left it
    uint64_t used_bytes;   // of those
    // Of its steps: those that read what a store had written shortly before.
    uint64_t forwarded;
    struct majority store;          // that one's instruction, as a distance from this one
    struct majority store_distance; // in accesses
    // Of its steps: those that wrote a line which another thread keeps writing too.
    uint64_t falsely_shared; // other bytes of it
    uint64_t truly_shared;   // the same bytes
};

static inline void observed_pattern_add(struct observed_pattern *total,
                                        const struct observed_pattern *part)
{
    total->steps += part->steps;
    total->regular_steps += part->regular_steps;
    majority_add(&total->stride, part->stride.value, part->stride.lead);
    total->l1_conflicts += part->l1_conflicts;
    total->split += part->split;
    total->lines += part->lines;
    total->used_bytes += part->used_bytes;
    total->forwarded += part->forwarded;
    majority_add(&total->store, part->store.value, part->store.lead);
    majority_add(&total->store_distance, part->store_distance.value, part->store_distance.lead);
    total->falsely_shared += part->falsely_shared;
    total->truly_shared += part->truly_shared;
}

// The bursts that filled the last level, or stopped meeting new lines, are far the more reliable.
enum burst_quality {
    BURST_WARM,
    BURST_COLD,
    BURST_QUALITIES
};

// A repeated string instruction has an execution for each element.
struct observed_access {
    uint64_t executions; // in all bursts, warm-ups included
    struct observed_in_detail detailed;
    struct observed_by_filter filtered[BURST_QUALITIES];
    struct observed_pattern pattern;
};

struct observed_branch {
    uint64_t executions; // in all bursts
    uint64_t bursts;
    uint64_t predictions;
    struct observed_count mispredictions;
};

// One thread's running totals. They only grow, so the difference of two readings belongs to the
// time between them: a region, or an interval of the run.
struct observed_thread {
    uint64_t burst_ns; // CPU time in bursts
    uint64_t accesses; // in all bursts
    uint64_t detailed; // of those, the ones that the next four come from
    uint64_t l1_misses;
    uint64_t l2_misses;
    uint64_t last_misses;
    uint64_t tlb_misses;
    uint64_t written_bytes;
    uint64_t predictions;
    uint64_t mispredictions;
    // Through the filter. A cold start's first uses count as the last burst's did.
    uint64_t filtered;
    uint64_t filtered_l2_misses;
    uint64_t filtered_last_misses;
    uint64_t filtered_written_bytes;
    // How unlike the pieces are, into which bursts and regions cut the above. See observed_count.
    uint64_t l1_squares;
    uint64_t tlb_squares;
    uint64_t misprediction_squares;
    uint64_t filtered_l2_squares;
    uint64_t filtered_last_squares;
};

// Adds what `now` has more than `before`, if anything.
static inline void observed_thread_add_gain(struct observed_thread *sum,
                                            const struct observed_thread *now,
                                            const struct observed_thread *before)
{
    typedef uint64_t word __attribute__((may_alias));
    for (unsigned i = 0; i < sizeof *sum / sizeof(word); i++) {
        word later = ((const word *)now)[i], earlier = ((const word *)before)[i];
        ((word *)sum)[i] += later > earlier ? later - earlier : 0;
    }
}
