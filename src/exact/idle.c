#include "exact/idle.h"

#include "base/macros.h"
#include "exact/slot.h"
#include "ledger/activity.h"

// Packing costs some 100 us, and the thread's next page faults as much again. So that busy threads
// do not pay, a slot must be idle for longer each time, and after the first few times all the slots
// together get a small share of the process's time.
enum {
    TICKS_PER_US = 2000, // a guess, which only decides when to act
    FIRST_PATIENCE = 1000 * TICKS_PER_US,
    PATIENCE_GROWTH_BITS = 2,
    FREE_SLEEPS = 4,
    TIME_PER_COST = 200,
    LOOK_INTERVAL_PER_THREAD = 32 * TICKS_PER_US,
};

static struct thread *awake;
static uint64_t next_look = UINT64_MAX;
static uint64_t paid_until; // the cost of sleeps so far is their share of the time up to here

void idle_add(struct thread *thread)
{
    if (awake && next_look == UINT64_MAX)
        next_look = 0;
    if (!paid_until)
        paid_until = arch_ticks();
    thread->idleness.next_awake = awake;
    awake = thread;
    __atomic_store_n(thread->activity,
                     ALIGN_DOWN(*thread->activity, ACTIVITY_STEP) + ACTIVITY_STEP +
                         ACTIVITY_RUNNING,
                     __ATOMIC_RELEASE);
}

void idle_forget_all(void)
{
    awake = NULL;
    next_look = UINT64_MAX;
}

// A thread that wakes meanwhile finds the flag, and waits for the lock.
static bool put_to_sleep(struct thread *thread, uint64_t now)
{
    struct thread_idleness *idleness = &thread->idleness;
    uint32_t word = __atomic_load_n(thread->activity, __ATOMIC_ACQUIRE);
    bool is_free = idleness->sleeps < FREE_SLEEPS;
    uint64_t patience = (uint64_t)FIRST_PATIENCE
                        << PATIENCE_GROWTH_BITS * MIN_OF(idleness->sleeps, FREE_SLEEPS - 1);
    if ((word & ACTIVITY_RUNNING) || idleness->keeps_array || now < idleness->since + patience ||
        (!is_free && now < paid_until) ||
        !__atomic_compare_exchange_n(thread->activity, &word, word | ACTIVITY_ASLEEP, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    uint64_t start = arch_ticks();
    slot_pack_counters(thread);
    if (is_free)
        idleness->sleeps++;
    else
        paid_until += TIME_PER_COST * (arch_ticks() - start);
    return true;
}

static void look_at_others(uint64_t now)
{
    uint64_t count = 0;
    for (struct thread **link = &awake; *link;) {
        struct thread *thread = *link;
        if (put_to_sleep(thread, now)) {
            *link = thread->idleness.next_awake;
        } else {
            link = &thread->idleness.next_awake;
            count++;
        }
    }
    // A thread that is the only one awake has no others to look at.
    next_look =
        count < 2 ? UINT64_MAX : now + MAX_OF(count * LOOK_INTERVAL_PER_THREAD, FIRST_PATIENCE);
}

void idle_begin(struct thread *thread, uint64_t now)
{
    if (now >= __atomic_load_n(&next_look, __ATOMIC_RELAXED) && !thread_self()->holds_lock) {
        process_lock();
        if (now >= next_look)
            look_at_others(now);
        process_unlock();
    }
    thread->idleness.since = now;
    // This may undo another thread's step, but the word moves all the same.
    __atomic_store_n(thread->activity, ALIGN_DOWN(*thread->activity, ACTIVITY_STEP) + ACTIVITY_STEP,
                     __ATOMIC_RELEASE);
}

void idle_end(struct thread *thread)
{
    if (!(__atomic_fetch_add(thread->activity, ACTIVITY_RUNNING, __ATOMIC_ACQUIRE) &
          ACTIVITY_ASLEEP))
        return;
    bool held = thread_self()->holds_lock;
    if (!held)
        process_lock();
    idle_add(thread);
    if (!held)
        process_unlock();
}
