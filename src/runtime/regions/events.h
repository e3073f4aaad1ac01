// The run's events, counted on one thread from inside the process.
#pragma once

#include "base/macros.h"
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
    uint64_t opened_cpu_ns;
    bool is_readable;    // in user space, whenever it is on a counter
    perf_page *switches; // moves at each of the thread's context switches; or NULL
    // When the kernel was last asked, and the event was waiting for a counter.
    struct {
        uint32_t sequence, switches;
        uint64_t ticks, missed_ns;
    } waiting;
};

// `event` has its attributes, `switches` and its places in the ledger. A failure is left in
// `error`.
void thread_event_open(struct thread_event *event);
void thread_event_close(struct thread_event *event);

void thread_event_read_slowly(struct thread_event *event);

// The time that it has missed never falls, though we may have overestimated it.
static inline void thread_event_note(struct thread_event *event, uint64_t count, uint64_t missed_ns)
{
    event->words->count = event->base.count + count;
    event->words->missed_ns = MAX_OF(event->words->missed_ns, event->base.missed_ns + missed_ns);
}

// Brings `words` up to date.
static inline void thread_event_read(struct thread_event *event)
{
    uint64_t count, missed_ns;
    if (__builtin_expect(!perf_page_read(event->page, &count, &missed_ns), false)) {
        thread_event_read_slowly(event);
        return;
    }
    event->is_readable = true;
    thread_event_note(event, count, missed_ns);
}
