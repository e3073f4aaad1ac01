// A thread's memory is one stretch of addresses: our signal handler's stack, the dispatcher's
// stack, `struct thread`, and then its slot of the ledger, so that translated code reaches the
// counters at a fixed distance from the context. When a thread ends, the next new one takes all of
// that over, and goes on adding to the same counters. So the record of a thread that ends keeps the
// slot's totals at that moment, and a thread's own counts are the difference from the one before.
#include "exact/thread.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/code/lookup.h"
#include "exact/code/totals.h"
#include "exact/native.h"
#include "exact/objects/objects.h"
#include "exact/sampler.h"
#include "exact/simulation/bursts.h"
#include "exact/simulation/simulator.h"
#include "exact/slot.h"
#include "ledger/activity.h"
#include "ledger/sample_timer.h"
#include "ledger/thread_record.h"
#include "loader/own_memory.h"

// Below the thread: the dispatcher's stack, and below that our signal handler's.
enum {
    STACK_SIZE = 96 << 10,
    SIGNAL_STACK_SIZE = 64 << 10,
    BELOW_THREAD = STACK_SIZE + SIGNAL_STACK_SIZE,
};

struct thread *threads;

static struct thread *ended_threads;
static uint32_t record_count;

struct range thread_memory(const struct thread *thread)
{
    return (struct range){(uint64_t)thread - BELOW_THREAD, (uint64_t)thread + CONTEXT_SIZE};
}

void thread_unmap(struct thread *thread)
{
    struct range memory = thread_memory(thread);
    slot_unmap(thread);
    own_memory_unmap((void *)memory.start, memory.end - memory.start);
}

static struct thread *create(void)
{
    const uint64_t own_size = BELOW_THREAD + CONTEXT_SIZE, span = slot_span();
    if (!lookup_create(VARIANT_PLAIN))
        return NULL;
    long memory = process_reserve_with_gap(own_size + span);
    if (raw_failed(memory))
        return NULL;
    if (raw_syscall(SYS_mprotect, memory, own_size, PROT_READ | PROT_WRITE) != 0) {
        raw_syscall(SYS_munmap, memory, own_size + span);
        return NULL;
    }
    struct thread *thread = (struct thread *)(memory + BELOW_THREAD);
    own_memory_adopt(thread_memory(thread));
    if (!slot_create(thread, span)) {
        thread_unmap(thread);
        return NULL;
    }
    arch_init_context(&thread->context);
    thread->context.stack = thread;
    thread->next = threads;
    threads = thread;
    idle_add(thread);
    return thread;
}

// A thread that has ended uses its stack a moment longer.
static struct thread *recycle(void)
{
    struct thread **link = &ended_threads;
    while (*link && __atomic_load_n(&(*link)->busy, __ATOMIC_ACQUIRE))
        link = &(*link)->next_ended;
    struct thread *thread = *link;
    if (!thread)
        return NULL;
    *link = thread->next_ended;
    thread->has_ended = false;
    thread->is_recycled = true;
    idle_end(thread);
    return thread;
}

struct thread *thread_acquire(void)
{
    struct thread *thread = recycle() ?: create();
    if (!thread)
        return NULL;
    thread->busy = true;
    thread->context.attention = false;
    thread->resume = NULL;
    thread->uncounted_branch = LEDGER_NONE;
    thread->settled = thread->in_syscall = thread->parked = false;
    thread->tid = 0;
    thread->cpu_before_ns = 0;
    thread->record = NULL;
    thread->sampler = (struct thread_sampler){.ring = thread->sampler.ring, .timer = NO_TIMER};
    thread->bursts = (struct thread_bursts){.timer = NO_TIMER};
    memset(&thread->signals, 0, offsetof(struct thread_signals, infos));
    thread->signals.alternate_stack.ss_flags = SS_DISABLE;
    return thread;
}

stack_t thread_signal_stack(const struct thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - BELOW_THREAD, .ss_size = SIGNAL_STACK_SIZE};
}

void thread_adopt(struct thread *thread, uint64_t stack_pointer)
{
    stack_t stack = thread_signal_stack(thread);
    arch_set_context(&thread->context);
    raw_syscall(SYS_sigaltstack, &stack, NULL);
    thread->context.registers.of[STACK_POINTER] = stack_pointer;
    thread->sampler.stack_end = ALIGN_UP(stack_pointer + 1, PAGE);
}

void thread_begin(struct thread *thread)
{
    thread->tid = (int32_t)raw_syscall(SYS_gettid);
    process_lock();
    struct ledger_thread *record = short_threads_reuse(&thread->short_threads, thread->group->pid);
    if (!record) {
        record = thread_record_begin(&process.ledger, thread->slot, thread->group->pid);
        if (!record)
            native_give_up(LEDGER_NOTE_LEDGER_FULL);
        thread->number = record_count++;
    }
    thread->record = record;
    process_unlock();
    thread->sampler.last_sample = arch_ticks();
    thread->sampler.last_sample_ns = record->start_ns;
    objects_begin_thread(thread);
    bursts_begin_thread(thread);
    sampler_start(thread);
}

void thread_read_cpu_time(struct thread *thread)
{
    thread_record_read_cpu_time(thread->record, thread->cpu_before_ns);
    bursts_note_cpu_time(thread);
    activity_note(thread->activity);
}

void thread_end(struct thread *thread)
{
    if (thread->has_ended)
        return;
    bursts_end_thread(thread);
    process_lock();
    if (thread->record) {
        thread->record->slot_totals = totals_of_slot(thread);
        // The first thread of a slot may well be its last.
        if (thread->is_recycled)
            counters_add_up_again(thread, &thread->record->slot_totals);
        else
            counters_add_up(thread, &thread->record->slot_totals);
        short_threads_end(&process.ledger, &thread->short_threads, thread->record, thread->number);
    }
    thread->record = NULL;
    // The child of a vfork has ended in a system call, and so may be idle already.
    if (*thread->activity & ACTIVITY_RUNNING)
        idle_begin(thread, arch_ticks());
    activity_note(thread->activity);
    thread->has_ended = true;
    thread->next_ended = ended_threads;
    ended_threads = thread;
    process_unlock();
}

void thread_recall_others(void)
{
    const struct thread *self = thread_self();
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread != self && thread->busy && thread->cache_user.is_inside) {
            __atomic_store_n(&thread->cache_user.is_recalled, true, __ATOMIC_RELAXED);
            native_interrupt(thread);
        }
    }
}

bool thread_survive_fork(struct thread *thread)
{
    static uint32_t no_activity;
    for (struct thread *other = threads, *next; other; other = next) {
        next = other->next;
        if (other != thread)
            thread_unmap(other);
    }
    // The parent's slot must not stay mapped, or its ledger would seem live.
    slot_unmap(thread);
    threads = thread;
    ended_threads = thread->next = NULL;
    thread->record = NULL;
    thread->cpu_before_ns = 0;
    thread->short_threads = (struct short_threads){0};
    thread->counter_capacity = 0;
    thread->cache_user.hot_edge_search = (struct hot_edge_search){0};
    thread->activity = &no_activity;
    thread->sampler =
        (struct thread_sampler){.stack_end = thread->sampler.stack_end, .timer = NO_TIMER};
    record_count = 0;
    totals_forget_all(thread);
    thread->bursts = (struct thread_bursts){.timer = NO_TIMER};
    simulators_forget_all();
    slots_restart();
    idle_forget_all();
    uint64_t span = slot_span(), area = thread_memory(thread).end;
    if (!process.has_ledger ||
        own_memory_reserve(area, span, MAP_FIXED_NOREPLACE | MAP_NORESERVE) != (long)area ||
        !slot_create(thread, span))
        return false;
    idle_add(thread);
    return true;
}

void *thread_scratch(struct thread *thread, size_t size)
{
    struct range *scratch = &thread->scratch;
    if (size > scratch->end - scratch->start) {
        size = ALIGN_UP(size, PAGE);
        long memory = process_map(size, 0);
        if (raw_failed(memory))
            return NULL;
        if (scratch->start)
            own_memory_unmap((void *)scratch->start, scratch->end - scratch->start);
        *scratch = (struct range){(uint64_t)memory, (uint64_t)memory + size};
    }
    return (void *)scratch->start;
}
