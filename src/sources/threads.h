// Counts by process and thread.
//
// The kernel gives only the sum of an inherited event: from Linux 5.13 on, its records of each
// ended thread's count cannot be relied on. So a thread gets counters of its own once it is seen.
// Where counters are short, the first thread gets its own only when a second appears.
#pragma once

#include "base/map.h"
#include "sources/bank.h"
#include "sources/counters.h"

struct followed_thread {
    pid_t pid;
    pid_t tid;
    struct bank bank;
    bool open;
};

// `{0}` is empty.
struct threads {
    const struct plan *plan;
    struct map seen;
    ARRAY(struct followed_thread) followed;
    size_t open_count;
    size_t sweep_at;
    struct bank *totals; // not NULL while the first thread waits for its counters
    // The totals when it got them, and the thread's part of their time.
    ARRAY(struct counter) early;
    uint64_t early_ns;
};

// Follows the only thread of `pid`, which `totals` counts too.
void threads_init(struct threads *threads, const struct plan *plan, pid_t pid,
                  enum bank_reach reach, struct bank *totals);
void threads_deinit(struct threads *threads);
void threads_follow(struct threads *threads, pid_t pid, pid_t tid);
void threads_read(struct threads *threads);
// Visits a measure's reading for each thread, and for the process if there was only one. `total` is
// the run's.
void threads_visit(const struct threads *threads, const struct measure *measure,
                   struct reading total, counter_visitor *visit, void *context);
