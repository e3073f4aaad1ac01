// Keeps each thread's list of changed counters (ledger/tracked_counters.h), from the first time
// that libfathom asks for it. The caller holds the process lock.
#pragma once

#include "exact/thread.h"

enum {
    TRACKED_CELL_WORDS = sizeof(struct tracked_counter) / sizeof(uint64_t)
};

// Gives up all fragments. Those that follow, and their counters, are tracked.
void tracking_start(void);
bool tracking_is_on(void);

// For a flush. Tracking stays on if it was.
void tracking_forget_all(void);

// For each new counter, while tracking is on.
void tracking_add(uint32_t counter);
// NULL if the counter is not tracked.
const struct counter_recipe *tracking_recipe(uint32_t counter);
// Whether it only makes room for the tracked counter before it.
bool tracking_is_spare(uint32_t counter);

// Changes any counter as translated code would.
void tracking_step(struct thread *thread, uint32_t counter, int64_t amount);
// Empties the thread's list, as libfathom would. False if a signal has stopped libfathom at that.
bool tracking_update_totals(struct thread *thread);
// Makes the thread's totals those of its slot, which a reader can follow after the thread's death.
void tracking_restart_totals(struct thread *thread);
// For a thread that leaves a fragment early: it may have been listing a counter.
void tracking_complete(struct thread *thread);
