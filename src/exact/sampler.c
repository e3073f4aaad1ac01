#include "exact/sampler.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "cpython/stack.h"
#include "exact/python.h"
#include "exact/simulation/bursts.h"
#include "exact/simulation/setup.h"
#include "ledger/activity.h"
#include "ledger/sample_timer.h"

// The child of a vfork has its parent's ledger, but limits and timers of its own.
static bool owns_ledger(const struct thread *thread)
{
    return thread->group->pid == process.identity.pid;
}

static bool needs_timer(const struct thread *thread)
{
    return process.has_ledger && (thread->sampler.ring || simulation.mode == SIMULATION_SAMPLED);
}

bool sampler_give_way(struct thread *self)
{
    bool had_any = false;
    process_lock();
    if (needs_timer(self) && owns_ledger(self))
        process.ledger.header->lacks_timers = true;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (!thread->busy || thread->group != self->group)
            continue;
        had_any |= sample_timer_stop(&thread->sampler.timer);
        bursts_stop_timer(thread);
    }
    process_unlock();
    return had_any;
}

void sampler_check_limit(struct thread *thread)
{
    if (!sample_timers_fit((uint64_t)thread->group->size))
        sampler_give_way(thread);
}

// Bursts of simulation need the timer too, and more often than a slow sampler does.
static uint64_t tick_period_ns(void)
{
    uint64_t ns = process.handoff.sample_period_ns;
    if (simulation.mode != SIMULATION_SAMPLED)
        return ns;
    return ns ? ns / ((ns - 1) / SAMPLE_DEFAULT_PERIOD_NS + 1) : SAMPLE_DEFAULT_PERIOD_NS;
}

bool sampler_tick_is_sample(struct thread *thread)
{
    uint64_t ticks_per_sample = process.handoff.sample_period_ns / tick_period_ns();
    return ticks_per_sample && ++thread->sampler.ticks % ticks_per_sample == 0 &&
           !bursts_hide_samples(thread);
}

void sampler_start(struct thread *thread)
{
    if (!needs_timer(thread) || process.ledger.header->lacks_timers)
        return;
    uint64_t period_ns = tick_period_ns();
    int timer = sample_timers_fit((uint64_t)thread->group->size)
                    ? sample_timer_start(thread->tid, thread, period_ns, period_ns)
                    : NO_TIMER;
    __atomic_store_n(&thread->sampler.timer, timer, __ATOMIC_SEQ_CST);
    // Another thread may have given way meanwhile.
    if (timer == NO_TIMER || process.ledger.header->lacks_timers)
        sampler_give_way(thread);
}

void sampler_stop(struct thread *thread)
{
    sample_timer_stop(&thread->sampler.timer);
    bursts_stop_timer(thread);
}

bool sampler_owns(const struct thread *thread, const siginfo_t *info)
{
    return info->si_signo == SAMPLE_SIGNAL && info->si_code == SI_TIMER &&
           info->si_value.sival_ptr == thread;
}

// Stops where the stack is known to end, because finding that out by a fault is slow.
static size_t copy_stack(void *to, uint64_t from, size_t size)
{
    struct thread_sampler *sampler = &thread_self()->sampler;
    if (from <= sampler->stack_end)
        size = MIN_OF(size, sampler->stack_end - from);
    return size - context_copy(to, (const void *)from, size);
}

// A thread can also be preempted within a system call, and the kernel often does so as the call
// returns. Only a voluntary switch shows that the calling thread has really blocked.
static bool has_blocked_since(uint64_t *switches)
{
    struct rusage usage = {0};
    if (raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return true;
    uint64_t before = *switches;
    *switches = (uint64_t)usage.ru_nvcsw;
    return *switches != before;
}

// System calls are timed by the time-stamp counter, which is cheap to read. Their share of the
// ticks since the last sample is then applied to the nanoseconds since then.
static uint64_t total_wait_ns(struct thread *thread, uint64_t now_ns)
{
    enum {
        FRACTION_BITS = 16
    };
    struct thread_sampler *sampler = &thread->sampler;
    uint64_t now = arch_ticks(), waited = sampler->recent_wait;
    if (thread->in_syscall)
        waited += now - MAX_OF(sampler->entered_kernel, sampler->last_sample);
    if (waited && thread == thread_self() && !has_blocked_since(&sampler->recent_switches))
        waited = 0;
    uint64_t elapsed = now - sampler->last_sample, elapsed_ns = now_ns - sampler->last_sample_ns;
    uint64_t share = MIN_OF(waited, elapsed) / ((elapsed >> FRACTION_BITS) + 1);
    sampler->recent_wait = 0;
    sampler->last_sample = now;
    sampler->last_sample_ns = now_ns;
    return sampler->waited_ns += (uint64_t)((unsigned __int128)elapsed_ns * share >> FRACTION_BITS);
}

struct interruption {
    struct thread *thread;
    uint64_t pc;
};

static size_t write_flop_gains(void *context, void *to, size_t capacity)
{
    const struct interruption *interruption = context;
    return flop_gains_write(interruption->thread, interruption->pc, to, capacity);
}

static void write_sample(struct thread *thread, struct sample *sample, bool is_in_cache)
{
    struct interruption interruption = {thread, sample->pc};
    struct sample_annex annexes[SAMPLE_ANNEX_KINDS];
    size_t count = 0;
    if (python_find_thread(thread))
        annexes[count++] = (struct sample_annex){SAMPLE_ANNEX_PYTHON, PYTHON_STACK_CAPACITY,
                                                 python_write_frames, thread};
    if (count && sample->kind == SAMPLE_RUNNING)
        sample_read_usage(sample);
    if (python_is_present() && is_in_cache)
        annexes[count++] =
            (struct sample_annex){SAMPLE_ANNEX_FLOPS, PAGE, write_flop_gains, &interruption};
    sample_ring_write(thread->sampler.ring, &process.ledger, sample, copy_stack, annexes, count);
}

void sampler_take(struct thread *thread, enum sample_kind kind, const struct registers *registers,
                  uint64_t pc)
{
    if (!thread->sampler.ring || !thread->record ||
        __atomic_exchange_n(&thread->sampler.busy, true, __ATOMIC_ACQUIRE))
        return;
    thread_read_cpu_time(thread);
    if (thread == thread_self())
        raw_syscall(SYS_prctl, PR_GET_NAME, thread->record->name);
    struct sample sample = {
        .kind = kind,
        .thread = thread->number,
        .thread_start_ns = thread->record->start_ns,
        .cpu_ns = thread->record->cpu_ns,
        .time_ns = raw_clock_ns(CLOCK_MONOTONIC),
        .burst_ns = thread->record->simulated.burst_ns,
        .filtered_accesses = thread->record->simulated.filtered,
        .filtered_misses = thread->record->simulated.filtered_last_misses,
        .pc = pc,
    };
    sample.waited_ns = total_wait_ns(thread, sample.time_ns);
    arch_registers_for_dwarf(registers, sample.registers);
    // Outside the code cache, the registers are those that the dispatcher has saved.
    write_sample(thread, &sample, registers != &thread->context.registers);
    activity_note(thread->activity);
    __atomic_store_n(&thread->sampler.busy, false, __ATOMIC_RELEASE);
}

void sampler_enter_kernel(struct thread *thread)
{
    thread->sampler.entered_kernel = arch_ticks();
    idle_begin(thread, thread->sampler.entered_kernel);
    __atomic_store_n(&thread->in_syscall, true, __ATOMIC_RELEASE);
    bursts_stop_timer(thread);
}

void sampler_leave_kernel(struct thread *thread)
{
    // This only decides when to sample, so the rate of the time-stamp counter can be a guess.
    enum {
        TICKS_PER_NS = 2
    };
    struct thread_sampler *sampler = &thread->sampler;
    uint64_t now = arch_ticks();
    sampler->recent_wait +=
        now - MIN_OF(now, MAX_OF(sampler->entered_kernel, sampler->last_sample));
    sampler->unsampled_wait += now - sampler->entered_kernel;
    __atomic_store_n(&thread->in_syscall, false, __ATOMIC_RELEASE);
    idle_end(thread);
    bursts_leave_kernel(thread, now);
    if (sampler->unsampled_wait < TICKS_PER_NS * process.handoff.sample_period_ns)
        return;
    sampler->unsampled_wait = 0;
    if (has_blocked_since(&sampler->unsampled_switches))
        sampler_take(thread, SAMPLE_BLOCKED, &thread->context.registers, thread->pc);
}

void sampler_finish_all(struct thread *self)
{
    bursts_publish_all(self);
    process_lock();
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (!thread->record || thread->group != self->group)
            continue;
        if (__atomic_load_n(&thread->in_syscall, __ATOMIC_ACQUIRE))
            sampler_take(thread, SAMPLE_BLOCKED, &thread->context.registers, thread->pc);
        thread_read_cpu_time(thread);
    }
    process_unlock();
}
