// Finds who waited for a lock: until the last release by another thread that fell inside the call.
// The cause is the one who held it longest meanwhile.
//
// LLVM's OpenMP runtime reports a release only after it has happened, and the thread that it wakes
// may run first. A release between threads thus counts no later than the next holder took the lock.
#include "analysis/trace/matching.h"
#include "base/clock.h"

// From the start of the call that takes a lock, to its release.
struct claim {
    struct open_call *call;
    uint64_t longest_hold;
    struct trace_point holder;
};

struct lock {
    struct pending pending;
    ARRAY(struct claim) claims;
};

void locks_drop(struct matcher *matcher, void *pending)
{
    struct lock *lock = pending;
    array_for_each (claim, &lock->claims)
        open_call_release(matcher, claim->call);
    array_deinit(&lock->claims);
    pending_free(&matcher->locks, pending);
}

// Gives when and where the thread took the lock, or `otherwise` if that was not seen.
static struct trace_point end_claim(struct matcher *matcher, struct lock *lock,
                                    struct trace_point otherwise)
{
    array_for_each (claim, &lock->claims) {
        struct trace_point taken = claim->call->wait.waiter;
        if (taken.thread != otherwise.thread)
            continue;
        taken.ns = claim->call->ended;
        open_call_release(matcher, claim->call);
        *claim = lock->claims.items[--lock->claims.count];
        return taken;
    }
    return otherwise;
}

// For a thread that releases the lock before an earlier holder's release has been reported.
static void blame_unreported_holder(struct matcher *matcher, struct lock *lock, uint32_t thread)
{
    struct open_call *own = NULL;
    array_for_each (claim, &lock->claims)
        own = claim->call->wait.waiter.thread == thread ? claim->call : own;
    array_for_each (claim, &lock->claims) {
        struct trace_point taken = claim->call->wait.waiter;
        taken.ns = claim->call->ended;
        if (own && taken.ns < own->ended)
            open_call_delay(matcher, own, TRACE_LOCK_CONTENTION, own->ended, taken);
    }
}

void locks_take(struct matcher *matcher, struct open_call *call, const struct trace_item *item)
{
    struct trace_point here = call->wait.waiter;
    profile_id process =
        item->peer == TRACE_OWN_PROCESS ? matcher->trace->threads.items[here.thread].process : 0;
    const uint64_t key[] = {key_of_pair(process, item->peer),
                            key_of_pair(item->group, item->context), (uint64_t)item->amount};
    struct lock *lock = pending_find(&matcher->locks, key, sizeof *lock);
    if (process && item->kind == TRACE_ITEM_UNLOCK)
        blame_unreported_holder(matcher, lock, here.thread);
    struct trace_point taken = end_claim(matcher, lock, here);
    if (item->kind == TRACE_ITEM_LOCK) {
        array_push(&lock->claims)->call = open_call_hold(call);
        return;
    }
    array_for_each (claim, &lock->claims) {
        uint64_t hold = excess_ns(here.ns, MAX_OF(taken.ns, claim->call->wait.waiter.ns));
        if (hold >= claim->longest_hold) {
            claim->longest_hold = hold;
            claim->holder = taken;
        }
        uint64_t next_taken = claim->call->ended;
        uint64_t until = process && taken.ns < next_taken ? MIN_OF(here.ns, next_taken) : here.ns;
        open_call_delay(matcher, claim->call, TRACE_LOCK_CONTENTION, until, claim->holder);
    }
    if (!lock->claims.count)
        locks_drop(matcher, lock);
}
