#include "exact/code/flush.h"

#include <linux/futex.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/adapters.h"
#include "exact/code/arena.h"
#include "exact/code/counters.h"
#include "exact/code/hot_paths.h"
#include "exact/code/landings.h"
#include "exact/code/lookup.h"
#include "exact/code/recover.h"
#include "exact/code/totals.h"
#include "exact/code/tracking.h"
#include "exact/simulation/simulator.h"
#include "exact/slot.h"

enum {
    LEAST_WASTE = 1 << 20,
    WASTE_PER_THREAD = 64 << 10, // each one that has run makes a flush take longer
    PATIENCE_NS = 500000000,
    SHORTEST_PAUSE_NS = 50000,
    LONGEST_PAUSE_NS = 20000000,
};

static int is_waiting; // a futex
static uint64_t deadline_ns;
static unsigned setbacks;     // each doubles the waste that is borne
static size_t recent_threads; // that ran between the last two flushes
static bool is_unfinished;    // a thread went native in the midst of one, so no other can count

static bool is_due(void)
{
    if (cache_use.waste < LEAST_WASTE || is_unfinished || adapters_are_loading())
        return false;
    size_t borne = MAX_OF(LEAST_WASTE + recent_threads * WASTE_PER_THREAD,
                          (cache_use.bytes - cache_use.waste) / 2);
    return cache_use.waste >> setbacks >= borne;
}

bool flush_is_wanted(void)
{
    return is_waiting || is_due();
}

static void stop_waiting(void)
{
    __atomic_store_n(&is_waiting, false, __ATOMIC_RELEASE);
    raw_syscall(SYS_futex, &is_waiting, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// libfathom follows pointers into the cache's heap while it reads a thread's counts.
static bool needs_cache(const struct thread *thread)
{
    return __atomic_load_n(&thread->busy, __ATOMIC_ACQUIRE) &&
           (__atomic_load_n(&thread->cache_user.is_inside, __ATOMIC_ACQUIRE) ||
            thread->context.counts.reading);
}

static bool any_needs_cache(void)
{
    const struct thread *thread = threads;
    while (thread && !needs_cache(thread))
        thread = thread->next;
    return thread != NULL;
}

static void restart_counters(struct thread *thread)
{
    slot_clear_counters(thread);
    return_cache_forget_all(&thread->context);
    thread->cache_user.has_counted = false;
    thread->cache_user.hot_edge_search = (struct hot_edge_search){0};
    thread->context.listing = 0;
    thread->context.counts.changed = END_OF_CHANGED;
    thread->context.counts.totals = totals_of_slot(thread);
}

// ledger/flushed_totals.h explains the two steps.
static void take_step(void)
{
    __atomic_store_n(&process.ledger.header->flush_step, ++process.ledger.flush_step,
                     __ATOMIC_SEQ_CST);
}

static void forget_code(void)
{
    lookup_forget_all();
    tracking_forget_all();
    counters_forget_all();
    hot_paths_forget_all();
    landings_forget_all();
    superblocks_forget_all();
    arena_empty_all();
    heap_empty(&cache_heap);
}

static void flush(void)
{
    simulators_publish_all();
    is_unfinished = true;
    totals_add_counters();
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->cache_user.has_counted)
            recover_before_flush(thread);
    }
    take_step();
    recent_threads = 0;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->cache_user.has_counted) {
            restart_counters(thread);
            recent_threads++;
        }
    }
    ledger_empty_code_shelf(&process.ledger);
    take_step();
    is_unfinished = false;
    forget_code();
}

// A thread that leaves by a system call does not look here, so those that wait look again in turn.
static void pause_for(uint64_t ns)
{
    const struct timespec time = {.tv_nsec = (long)ns};
    process_unlock();
    raw_syscall(SYS_futex, &is_waiting, FUTEX_WAIT_PRIVATE, true, &time);
    process_lock();
}

void flush_attend(struct thread *thread)
{
    if (!is_waiting) {
        if (!is_due())
            return;
        is_waiting = true;
        deadline_ns = raw_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
        if (any_needs_cache())
            superblocks_suspend_all();
    }
    for (uint64_t pause_ns = SHORTEST_PAUSE_NS; is_waiting;
         pause_ns = MIN_OF(2 * pause_ns, (uint64_t)LONGEST_PAUSE_NS)) {
        if (is_unfinished || thread->group->leaving || adapters_are_loading()) {
            stop_waiting();
        } else if (!any_needs_cache()) {
            flush();
            setbacks -= setbacks > 0;
            stop_waiting();
        } else if (raw_clock_ns(CLOCK_MONOTONIC) > deadline_ns) {
            setbacks++;
            stop_waiting();
        } else if (needs_cache(thread)) {
            return;
        } else {
            pause_for(pause_ns);
        }
    }
}

bool flush_hold_off(struct thread *thread)
{
    process_lock();
    bool was_inside = thread->cache_user.is_inside;
    thread->cache_user.is_inside = true;
    process_unlock();
    return was_inside;
}

void flush_allow(struct thread *thread, bool was_inside)
{
    __atomic_store_n(&thread->cache_user.is_inside, was_inside, __ATOMIC_RELEASE);
}

void flush_after_fork(struct thread *thread)
{
    if (!process.ledger.lost_code)
        return;
    // The child has counted nothing yet.
    thread->context.listing = 0;
    return_cache_forget_all(&thread->context);
    forget_code();
}
