#include "exact/simulation/bursts.h"

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/flush.h"
#include "exact/simulation/progress.h"
#include "exact/simulation/setup.h"
#include "exact/simulation/simulator.h"
#include "ledger/sample_timer.h"

enum {
    TICKS_OF_A_BUSY_THREAD = 3,
    TIMERS_PER_BURST = 4,    // a thread that makes more system calls needs none
    LATEST_JOINING_PART = 2, // so much of a burst must be left
    RATE_BITS = 16,
};

// The longest between two ticks of a busy thread, on a kernel of 100 Hz.
static const uint64_t TICK_NS = 11000000;

// One instant on both clocks, from which their ratio follows.
static struct {
    uint64_t ticks;
    uint64_t ns;
} anchor;

static void look_again_at(struct thread *thread, uint64_t then_ns, uint64_t now_ns)
{
    uint64_t ticks = arch_ticks();
    uint64_t rate = (ticks - anchor.ticks) / (((now_ns - anchor.ns) >> RATE_BITS) + 1);
    thread->bursts.deadline = ticks + ((then_ns - MIN_OF(then_ns, now_ns)) * rate >> RATE_BITS);
}

void bursts_begin_thread(struct thread *thread)
{
    progress_begin_thread(thread);
    // The child of a vfork shares the models' locks, and may be killed while it holds one.
    thread->bursts.is_due = simulation.mode == SIMULATION_FULL && !thread->group->sharing_parent;
    if (simulation.mode == SIMULATION_SAMPLED && !anchor.ns) {
        anchor.ticks = arch_ticks();
        anchor.ns = raw_clock_ns(CLOCK_MONOTONIC);
    }
}

void bursts_stop_timer(struct thread *thread)
{
    if (thread->bursts.timer != NO_TIMER)
        sample_timer_stop(&thread->bursts.timer);
}

// If the kernel refuses the timer, as when the program has used up its limit, the thread joins the
// burst at its next tick.
static void start_timer(struct thread *thread)
{
    struct thread_bursts *bursts = &thread->bursts;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = SAMPLE_SIGNAL,
        .sigev_value.sival_ptr = bursts,
        ._sigev_un._tid = thread->tid,
    };
    uint64_t ns = bursts->burst.start_ns;
    struct itimerspec times = {.it_value = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)}};
    bursts->timers_left--;
    if (raw_syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &bursts->timer) == 0)
        raw_syscall(SYS_timer_settime, bursts->timer, TIMER_ABSTIME, &times, NULL);
}

static bool can_join(struct burst burst, uint64_t now_ns)
{
    return now_ns >= burst.start_ns &&
           now_ns < burst.end_ns - (burst.end_ns - burst.start_ns) / LATEST_JOINING_PART;
}

// For a thread that is in no burst.
static void look_ahead(struct thread *thread, uint64_t now_ns)
{
    struct thread_bursts *bursts = &thread->bursts;
    while (now_ns >= bursts->burst.start_ns && !can_join(bursts->burst, now_ns)) {
        bursts_stop_timer(thread);
        bursts->burst = schedule_next_burst(&simulation, MAX_OF(now_ns, bursts->burst.end_ns));
        bursts->timers_left = TIMERS_PER_BURST;
    }
    bursts->is_due = now_ns >= bursts->burst.start_ns;
    look_again_at(thread, bursts->burst.start_ns, now_ns);
    if (!bursts->is_due && bursts->burst.start_ns - now_ns < TICK_NS && bursts->timer < 0 &&
        bursts->timers_left && !thread->in_syscall && !thread->group->leaving &&
        !process.ledger.header->lacks_timers)
        start_timer(thread);
}

static void look_at_clock(struct thread *thread)
{
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    if (thread->bursts.variant == VARIANT_PLAIN) {
        look_ahead(thread, now_ns);
        return;
    }
    thread->bursts.is_due = now_ns >= thread->bursts.burst.end_ns;
    thread_read_cpu_time(thread); // the time series follows the time in bursts
}

// The dispatcher may be in the middle of one of the functions here, and then looks for itself.
static bool enter(struct thread *thread)
{
    return !__atomic_exchange_n(&thread->bursts.is_deciding, true, __ATOMIC_ACQUIRE);
}

static void leave(struct thread *thread)
{
    __atomic_store_n(&thread->bursts.is_deciding, false, __ATOMIC_RELEASE);
}

void bursts_tick(struct thread *thread)
{
    struct thread_bursts *bursts = &thread->bursts;
    if (simulation.mode != SIMULATION_SAMPLED || !thread->record || thread->group->sharing_parent)
        return;
    bursts->busy_ticks = MIN_OF(bursts->busy_ticks + 1, TICKS_OF_A_BUSY_THREAD);
    if (bursts->busy_ticks < TICKS_OF_A_BUSY_THREAD || !enter(thread))
        return;
    look_at_clock(thread);
    leave(thread);
}

bool bursts_take_signal(struct thread *thread, const siginfo_t *info)
{
    if (info->si_signo != SAMPLE_SIGNAL || info->si_code != SI_TIMER ||
        info->si_value.sival_ptr != &thread->bursts)
        return false;
    bursts_stop_timer(thread);
    bursts_tick(thread);
    return true;
}

void bursts_leave_kernel(struct thread *thread, uint64_t ticks)
{
    struct thread_bursts *bursts = &thread->bursts;
    bool lost_timer = bursts->timers_left && bursts->timers_left < TIMERS_PER_BURST &&
                      bursts->variant == VARIANT_PLAIN;
    if (bursts->deadline && (ticks >= bursts->deadline || lost_timer))
        bursts_tick(thread);
}

void bursts_replay_full_trace(struct thread *thread)
{
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    simulator_replay(thread->bursts.simulator, now_ns);
    thread->bursts.is_due |= now_ns >= thread->bursts.burst.end_ns;
}

static void begin_burst(struct thread *thread, uint64_t now_ns)
{
    struct thread_bursts *bursts = &thread->bursts;
    bursts_stop_timer(thread);
    thread_read_cpu_time(thread);
    bursts->start_cpu_ns = thread->record->cpu_ns;
    bursts->earlier_ns = thread->record->simulated.burst_ns;
    bool was_inside = flush_hold_off(thread);
    struct simulator *simulator = simulator_take(thread, bursts->burst, now_ns);
    flush_allow(thread, was_inside);
    if (!simulator) {
        bursts->burst.start_ns = bursts->burst.end_ns;
        return;
    }
    bursts->simulator = simulator;
    bursts->variant = VARIANT_TRACED;
    progress_note(thread);
    if (simulation.mode == SIMULATION_SAMPLED)
        look_again_at(thread, bursts->burst.end_ns, now_ns);
}

static void end_burst(struct thread *thread, uint64_t now_ns)
{
    struct thread_bursts *bursts = &thread->bursts;
    bool was_inside = flush_hold_off(thread_self());
    simulator_release(bursts->simulator, now_ns);
    flush_allow(thread_self(), was_inside);
    thread_read_cpu_time(thread);
    bursts->variant = VARIANT_PLAIN;
    progress_note(thread);
}

void bursts_switch(struct thread *thread)
{
    struct thread_bursts *bursts = &thread->bursts;
    uint64_t now_ns = raw_clock_ns(CLOCK_MONOTONIC);
    enter(thread);
    if (simulation.mode == SIMULATION_FULL) {
        bursts->burst = (struct burst){BURST_DETAILED, .start_ns = 1, .end_ns = UINT64_MAX};
    } else {
        if (bursts->variant == VARIANT_TRACED && now_ns >= bursts->burst.end_ns)
            end_burst(thread, now_ns);
        bursts->is_due = false;
        if (bursts->variant == VARIANT_PLAIN)
            look_ahead(thread, now_ns);
    }
    if (bursts->is_due && bursts->variant == VARIANT_PLAIN)
        begin_burst(thread, now_ns);
    bursts->is_due = false;
    leave(thread);
}

void bursts_end_thread(struct thread *thread)
{
    enter(thread);
    bursts_stop_timer(thread);
    if (thread->bursts.variant == VARIANT_TRACED)
        end_burst(thread, raw_clock_ns(CLOCK_MONOTONIC));
}

void bursts_publish_all(struct thread *self)
{
    if (!simulation.mode || self->group->sharing_parent)
        return;
    bool was_inside = flush_hold_off(self);
    simulators_publish_all();
    flush_allow(self, was_inside);
}

void bursts_note_cpu_time(struct thread *thread)
{
    uint64_t cpu_ns = thread->record->cpu_ns,
             start_ns = MIN_OF(thread->bursts.start_cpu_ns, cpu_ns);
    if (bursts_hide_samples(thread))
        thread->record->simulated.burst_ns = thread->bursts.earlier_ns + cpu_ns - start_ns;
}

bool bursts_hide_samples(const struct thread *thread)
{
    return simulation.mode == SIMULATION_SAMPLED && thread->bursts.variant == VARIANT_TRACED;
}
