// A lock for code inside the measured process. Signals are blocked while it is held, so a handler
// never finds its own thread holding it. Zeros are a free lock.
#pragma once

#include <linux/futex.h>
#include <signal.h>

#include "base/raw_syscall.h"

enum raw_lock_state {
    RAW_LOCK_FREE,
    RAW_LOCK_HELD,
    RAW_LOCK_AWAITED,
};

struct raw_lock {
    uint32_t state;
    uint64_t holder_signal_mask;
};

// Signals still reach a thread that waits: the holder may be waiting for it to take one.
static inline void raw_lock_take(struct raw_lock *lock)
{
    uint64_t all = UINT64_MAX, mask = 0;
    uint32_t expected = RAW_LOCK_FREE;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
    if (!__atomic_compare_exchange_n(&lock->state, &expected, RAW_LOCK_HELD, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        while (__atomic_exchange_n(&lock->state, RAW_LOCK_AWAITED, __ATOMIC_ACQUIRE) !=
               RAW_LOCK_FREE) {
            raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
            raw_syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, RAW_LOCK_AWAITED);
            raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
        }
    }
    lock->holder_signal_mask = mask;
}

static inline bool raw_lock_try(struct raw_lock *lock)
{
    uint64_t all = UINT64_MAX, mask = 0;
    uint32_t expected = RAW_LOCK_FREE;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
    bool taken = __atomic_compare_exchange_n(&lock->state, &expected, RAW_LOCK_HELD, false,
                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    if (taken)
        lock->holder_signal_mask = mask;
    else
        raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return taken;
}

static inline void raw_lock_release(struct raw_lock *lock)
{
    uint64_t mask = lock->holder_signal_mask;
    if (__atomic_exchange_n(&lock->state, RAW_LOCK_FREE, __ATOMIC_RELEASE) == RAW_LOCK_AWAITED)
        raw_syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
