// Bounds the records of a program that starts threads without end.
//
// The first threads, and every thread that lives for a noticeable part of the process's time, keep
// their records. Any other starts with a record like theirs, but when it ends, it is added to the
// record before its own in the slot. That one then stands for several threads: it has the first's
// id and start, and the sums of their lives, CPU times and counts. The thread's own record is left
// vacant, for the slot's next thread. A sample tells whose it is by `thread_start_ns`.
#pragma once

#include "ledger/writer.h"

enum {
    THREADS_NEVER_SHORT = 1024,
    SHORT_THREADS_PER_AGE = 100, // a short one lives for less than this part of the image's age
};

// A thread that has once outlived this stays long.
static inline bool thread_is_short(const struct ledger_header *header,
                                   const struct ledger_thread *record, uint64_t now_ns)
{
    return now_ns - record->start_ns < (now_ns - header->image_start_ns) / SHORT_THREADS_PER_AGE;
}

// What a monitor keeps for each slot. It starts as zeros, and again in the child of a fork.
struct short_threads {
    struct ledger_thread *shared;
    struct ledger_thread *vacant;
    uint32_t shared_number;
    bool keeps_record; // for the present thread, since libfathom's records refer to it
};

// Gives the slot's vacant record to the calling thread, or returns NULL if there is none. The
// record has the number that the slot's last thread had.
struct ledger_thread *short_threads_reuse(struct short_threads *slot, int32_t pid);
// Takes the place of thread_record_end. `number` is the record's.
void short_threads_end(const struct ledger *ledger, struct short_threads *slot,
                       struct ledger_thread *record, uint32_t number);
