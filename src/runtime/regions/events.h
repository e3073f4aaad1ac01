// The run's events, counted on one thread from inside the process.
#pragma once

#include "ledger/regions.h"
#include "runtime/regions/perf_page.h"

struct thread_event {
    perf_page *page;
    struct region_event_words base;   // of its forerunners, whose descriptors the program closed
    struct region_event_words *words; // in the thread's record, as is `error`
    uint64_t *error;
    const struct perf_event_attr *attr;
    uint64_t id;
    long fd;
};

// `event` has its attributes and its places in the ledger. A failure is left in `error`.
void thread_event_open(struct thread_event *event);
void thread_event_close(struct thread_event *event);

void thread_event_ask_kernel(struct thread_event *event);

// Brings `words` up to date.
static inline void thread_event_read(struct thread_event *event)
{
    uint64_t count, missed_ns;
    if (__builtin_expect(perf_page_read(event->page, &count, &missed_ns), true))
        *event->words = (struct region_event_words){event->base.count + count,
                                                    event->base.missed_ns + missed_ns};
    else
        thread_event_ask_kernel(event);
}
