// The life of a thread's record, which is the same under every monitor.
#pragma once

#include <sys/prctl.h>

#include "base/raw_syscall.h"
#include "ledger/writer.h"

// Only the thread itself can ask for it.
static inline void thread_record_read_name(struct ledger_thread *record)
{
    raw_syscall(SYS_prctl, PR_GET_NAME, record->name);
}

// Makes it the calling thread's, from now on.
static inline void thread_record_describe(struct ledger_thread *record, int32_t pid)
{
    record->pid = pid;
    record->tid = (int32_t)raw_syscall(SYS_gettid);
    thread_record_read_name(record);
    record->start_ns = raw_clock_ns(CLOCK_MONOTONIC);
}

// Appends and publishes the calling thread's. NULL if there is no room.
static inline struct ledger_thread *thread_record_begin(struct ledger *ledger, uint32_t slot,
                                                        int32_t pid)
{
    struct ledger_thread *record = ledger_append(ledger, LEDGER_RECORD_THREAD, sizeof *record);
    if (!record)
        return NULL;
    record->slot = slot;
    thread_record_describe(record, pid);
    ledger_publish(ledger);
    return record;
}

// `before_ns` is the CPU time that the thread had when its record began.
static inline void thread_record_read_cpu_time(struct ledger_thread *record, uint64_t before_ns)
{
    uint64_t now = raw_thread_cpu_ns(record->tid);
    if (now)
        record->cpu_ns = now - before_ns;
}

static inline void thread_record_end(struct ledger_thread *record)
{
    __atomic_store_n(&record->end_ns, raw_clock_ns(CLOCK_MONOTONIC), __ATOMIC_RELEASE);
}
