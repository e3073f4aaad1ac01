// A plan's events, opened on one thread.
#pragma once

#include "sources/plan.h"

#define PERF_COUNT_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct perf_count {
    uint64_t count;
    uint64_t enabled_ns; // on a CPU
    uint64_t running_ns; // on a counter
};

// Zero if it cannot be read, as when a pinned event has lost its counter.
struct perf_count perf_count_read(int fd);

enum bank_reach {
    BANK_PROGRAM, // from the thread's next exec, with all the threads and processes that it starts
    BANK_RUNNING, // the same, from now
    BANK_FIRST_THREAD, // the thread alone, from its next exec
    BANK_THREAD,       // the thread alone, from now
};

struct counter {
    int fd; // or -1
    bool is_pinned;
    bool is_repeated;
    struct refusal refusal;
    struct perf_count raw; // as of the last bank_read, with that of its repeats
};

// A further descriptor for a counter's event.
struct repeat {
    size_t counter;
    int fd;
};

// The counters are in the order of the plan's events. `{0}` is empty.
struct bank {
    ARRAY(struct counter) counters;
    ARRAY(struct repeat) repeats;
    bool has_reference;
    int reference_fd;      // an event that needs no counter, and so never stops
    uint64_t reference_ns; // its time on a CPU, as of the last bank_read
};

// `tid` 0 is the calling thread.
void bank_init(struct bank *bank, const struct plan *plan, pid_t tid, enum bank_reach reach);
// The same for one thread, with a reference, but without the PMU's events until bank_complete.
void bank_init_deferred(struct bank *bank, const struct plan *plan, pid_t tid,
                        enum bank_reach reach);
void bank_complete(struct bank *bank, const struct plan *plan, pid_t tid);
void bank_deinit(struct bank *bank);

void bank_read(struct bank *bank);
// Adds the raw counts of another bank of the same plan, until `sum` is next read. An event that
// the other was refused is refused in the sum for good.
void bank_add(struct bank *sum, const struct bank *part);
// Reads for the last time, and gives the descriptors back.
void bank_close(struct bank *bank);
