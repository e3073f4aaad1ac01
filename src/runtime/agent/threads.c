#include "runtime/agent/threads.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <threads.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "ledger/sample_timer.h"
#include "ledger/short_threads.h"
#include "ledger/slots.h"
#include "ledger/thread_record.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/batches.h"
#include "runtime/agent/capture.h"
#include "runtime/agent/libc_threads.h"
#include "runtime/agent/signals.h"

enum {
    // An early first tick lets short threads be seen at all.
    FIRST_TICK_DIVISOR = 4,
    SMALLEST_STACK = 8 << 10,
};

// Room for one thread at a time. It is never unmapped.
struct slot {
    struct slot *next;
    struct slot *next_free;
    uint32_t number; // in the ledger, or LEDGER_NONE
    struct batch_place place;
    uint32_t *activity;
    struct sample_ring *ring;
    bool is_sampling;
    struct ledger_thread *record; // NULL between threads
    struct short_threads short_threads;
    uint64_t cpu_at_start_ns;
    int timer;
    void *(*routine)(void *);
    void *argument;
    struct stack_bounds stack;
    uint64_t python_state;
    struct sample sample;
};

static struct {
    struct slot *all;
    struct slot *free;
    struct slot_numbering slots;
    uint32_t thread_count;
    uint32_t timer_count;
    pthread_key_t key; // its destructor tells us that a thread ends
} threads;

static __thread __attribute__((tls_model("initial-exec"))) struct slot *own_slot;

static struct slot *take_slot(void)
{
    struct slot *slot = threads.free;
    if (slot) {
        threads.free = slot->next_free;
        return slot;
    }
    struct batch_place place;
    if (!(slot = batches_allocate(sizeof *slot, &place)))
        return NULL;
    *slot = (struct slot){
        .next = threads.all, .number = LEDGER_NONE, .place = place, .timer = NO_TIMER};
    return threads.all = slot;
}

static void free_slot(struct slot *slot)
{
    slot->record = NULL;
    slot->next_free = threads.free;
    threads.free = slot;
}

static void stop_timer(struct slot *slot)
{
    threads.timer_count -= sample_timer_stop(&slot->timer);
}

bool threads_give_up_timers(void)
{
    bool had_any = threads.timer_count;
    agent.ledger.header->lacks_timers = agent.handoff.sample_period_ns != 0;
    for (struct slot *slot = threads.all; slot; slot = slot->next)
        stop_timer(slot);
    return had_any;
}

void threads_check_signal_limit(void)
{
    if (!sample_timers_fit(threads.timer_count))
        threads_give_up_timers();
}

static void start_timer(struct slot *slot)
{
    uint64_t period = agent.handoff.sample_period_ns, first = period / FIRST_TICK_DIVISOR + 1;
    if (agent.ledger.header->lacks_timers)
        return;
    if (sample_timers_fit(threads.timer_count + 1))
        slot->timer = sample_timer_start(slot->record->tid, NULL, first, period);
    if (slot->timer == NO_TIMER)
        threads_give_up_timers();
    else
        threads.timer_count++;
}

static bool enter_slot(struct slot *slot)
{
    if (slot->number != LEDGER_NONE)
        return true;
    struct ledger_slot areas = {0};
    if (agent.handoff.sample_period_ns)
        slot->ring = batches_create_ring(slot->place, &areas);
    uint32_t number = threads.slots.count;
    if ((slot->activity = slots_append(&agent.ledger, &threads.slots, areas)))
        slot->number = number;
    return slot->activity;
}

static void read_cpu_time(const struct slot *slot)
{
    thread_record_read_cpu_time(slot->record, slot->cpu_at_start_ns);
    activity_note(slot->activity);
}

static void record_thread(struct slot *slot)
{
    if (!enter_slot(slot))
        return;
    struct ledger_thread *record = short_threads_reuse(&slot->short_threads, agent.pid);
    if (record)
        activity_note(slot->activity);
    else if ((record = thread_record_begin(&agent.ledger, slot->number, agent.pid)))
        slot->sample = (struct sample){.kind = SAMPLE_RUNNING, .thread = threads.thread_count++};
    else
        return;
    slot->cpu_at_start_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    slot->sample.thread_start_ns = record->start_ns;
    slot->record = record;
    if (slot->ring)
        start_timer(slot);
}

void threads_sample(const ucontext_t *context)
{
    struct slot *slot = own_slot;
    if (!slot || !slot->record || agent.sandboxed)
        return;
    read_cpu_time(slot);
    thread_record_read_name(slot->record);
    slot->sample.cpu_ns = slot->record->cpu_ns;
    slot->sample.time_ns = raw_clock_ns(CLOCK_MONOTONIC);
    __atomic_store_n(&slot->is_sampling, true, __ATOMIC_SEQ_CST);
    struct sample_ring *ring = __atomic_load_n(&slot->ring, __ATOMIC_SEQ_CST);
    if (ring)
        capture_sample(ring, &slot->sample, context, slot->stack, &slot->python_state);
    __atomic_store_n(&slot->is_sampling, false, __ATOMIC_RELEASE);
    activity_note(slot->activity);
}

static void end_thread(void *value)
{
    struct slot *slot = value;
    if (!agent_is_recording())
        return;
    agent_lock();
    own_slot = NULL;
    stop_timer(slot);
    signals_take_stack_back();
    if (slot->record) {
        thread_record_read_cpu_time(slot->record, slot->cpu_at_start_ns);
        thread_record_read_name(slot->record);
        short_threads_end(&agent.ledger, &slot->short_threads, slot->record, slot->sample.thread);
        activity_note(slot->activity);
    }
    free_slot(slot);
    agent_unlock();
}

static void begin_thread(struct slot *slot, uintptr_t stack_end)
{
    if (agent.sandboxed)
        return;
    slot->stack.end = stack_end;
    pthread_setspecific(threads.key, slot);
    agent_lock();
    stack_t stack = batches_signal_stack(slot->place);
    signals_lend_stack(stack.ss_sp, stack.ss_size);
    own_slot = slot;
    record_thread(slot);
    agent_unlock();
}

static void finish_creation(struct slot *slot, bool created)
{
    agent_lock();
    signals_claim();
    if (!created)
        free_slot(slot);
    agent_unlock();
}

// The routine is reached by a tail call, so that the program's backtraces show nothing of ours.
__attribute__((optimize("O2"))) static void *run_thread(void *value)
{
    struct slot *slot = value;
    void *(*routine)(void *) = slot->routine;
    void *argument = slot->argument;
    if (own_slot) {
        // A library between us and glibc has wrapped this routine, so begin_other_thread has run.
        own_slot->stack.size = slot->stack.size;
        finish_creation(slot, false);
    } else {
        // glibc puts a thread's descriptor just above its stack.
        begin_thread(slot, pthread_self());
    }
    return routine(argument);
}

static void begin_other_thread(void *(*routine)(void *))
{
    if (routine == run_thread || !agent_is_recording())
        return;
    agent_lock();
    struct slot *slot = take_slot();
    signals_claim();
    agent_unlock();
    if (!slot)
        return;
    slot->stack.size = SMALLEST_STACK;
    begin_thread(slot, pthread_self());
}

void threads_start_main(void)
{
    extern void *__libc_stack_end;
    struct rlimit limit = {0};
    struct slot *slot = take_slot();
    if (!slot || pthread_key_create(&threads.key, end_thread) != 0)
        return;
    // The kernel keeps at least this much below the main stack free of other mappings.
    raw_syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    slot->stack.size = MIN_OF(limit.rlim_cur, (rlim_t)64 << 20);
    begin_thread(slot, (uintptr_t)__libc_stack_end);
    libc_threads_follow(begin_other_thread);
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

// NULL if the thread is to start without us.
static struct slot *prepare_thread(void *(*routine)(void *), void *argument,
                                   const pthread_attr_t *attributes)
{
    if (!agent_is_recording())
        return NULL;
    agent_lock();
    struct slot *slot = take_slot();
    agent_unlock();
    if (slot) {
        slot->routine = routine;
        slot->argument = argument;
        // The descriptor and thread-local storage take an unknown part of it.
        slot->stack.size = stack_size_of(attributes) / 2;
    }
    return slot;
}

INTERPOSED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                              void *(*start_routine)(void *), void *arg)
{
    __auto_type create = NEXT_DEFINITION(pthread_create);
    struct slot *slot = prepare_thread(start_routine, arg, attr);
    if (!slot)
        return create(newthread, attr, start_routine, arg);
    int result = create(newthread, attr, run_thread, slot);
    finish_creation(slot, result == 0);
    return result;
}

// The two kinds of routine differ only in how much of the result register counts.
INTERPOSED int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    __auto_type create = NEXT_DEFINITION(thrd_create);
    struct slot *slot = prepare_thread((void *(*)(void *))(void (*)(void))func, arg, NULL);
    if (!slot)
        return create(thr, func, arg);
    int result = create(thr, (thrd_start_t)(void (*)(void))run_thread, slot);
    finish_creation(slot, result == thrd_success);
    return result;
}

uint32_t threads_own_number(void)
{
    if (!own_slot || !own_slot->record)
        return LEDGER_NONE;
    own_slot->short_threads.keeps_record = true;
    return own_slot->sample.thread;
}

size_t threads_count(void)
{
    size_t count = 0;
    for (const struct slot *slot = threads.all; slot; slot = slot->next)
        count += slot->record != NULL;
    return count;
}

void threads_update_all(void)
{
    for (const struct slot *slot = threads.all; slot; slot = slot->next) {
        if (slot->record)
            read_cpu_time(slot);
    }
}

void threads_stop_all(void)
{
    threads_update_all();
    for (struct slot *slot = threads.all; slot; slot = slot->next)
        stop_timer(slot);
}

void threads_stop_sampling(void)
{
    threads_stop_all();
    for (struct slot *slot = threads.all; slot; slot = slot->next) {
        __atomic_store_n(&slot->ring, NULL, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&slot->is_sampling, __ATOMIC_SEQ_CST))
            raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000}, NULL);
    }
}

void threads_forget_all(void)
{
    threads.free = NULL;
    threads.slots = (struct slot_numbering){0};
    threads.thread_count = threads.timer_count = 0;
    batches_unmap_rings();
    for (struct slot *slot = threads.all; slot; slot = slot->next) {
        slot->is_sampling = false;
        slot->ring = NULL;
        slot->record = NULL;
        slot->number = LEDGER_NONE;
        slot->short_threads = (struct short_threads){0};
        slot->timer = NO_TIMER;
        if (slot != own_slot)
            free_slot(slot);
    }
}

void threads_resume_after_fork(void)
{
    if (own_slot)
        record_thread(own_slot);
}
