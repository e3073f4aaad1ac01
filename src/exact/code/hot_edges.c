#include "exact/code/hot_edges.h"

#include "base/macros.h"
#include "exact/code/counters.h"
#include "exact/code/hot_paths.h"
#include "exact/code/landings.h"
#include "exact/slot.h"

enum {
    // A hot path takes some 80 microseconds to make, and saves a few nanoseconds in each pass.
    LEAST_HOT_PASSES = 20000,
    // An edge must also have had its share of the thread's whole time, so that the hot paths do not
    // grow in number with the length of the run.
    HOT_PASSES_PER_TICK = 600,
    // Code that is too large for the CPU's caches loses by further copies of all but its hottest.
    CAUTION_WITH_MUCH_CODE = 5,
    COUNTERS_PER_TICK = 32768, // so many take a small part of a tick to search
    LONGEST_PAUSE = 16,
};

struct findings {
    const uint64_t *counters;
    uint64_t hot_passes;
    bool any;
};

bool hot_edges_tick(struct hot_edge_search *search)
{
    return ++search->ticks >= search->next_tick;
}

static void consider(void *context, uint32_t counter, uint64_t passes)
{
    struct findings *findings = context;
    findings->any |= landings_note_busy(counter);
    if (passes >= findings->hot_passes)
        findings->any |= hot_paths_note_hot(counter, findings->counters);
}

void hot_edges_search(struct thread *thread)
{
    struct hot_edge_search *search = &thread->cache_user.hot_edge_search;
    struct findings findings = {
        .counters = thread_counters(thread),
        .hot_passes = MAX_OF(search->ticks * HOT_PASSES_PER_TICK, (uint64_t)LEAST_HOT_PASSES) *
                      (retranslation_wants_real_calls() ? CAUTION_WITH_MUCH_CODE : 1),
    };
    slot_visit_large_counters(thread, LANDINGS_BUSY_PASSES, consider, &findings);
    search->pause = findings.any ? 1 : MIN_OF(search->pause + 1, (uint32_t)LONGEST_PAUSE);
    search->next_tick =
        search->ticks + (uint64_t)search->pause * (1 + counters_in_use() / COUNTERS_PER_TICK);
}
