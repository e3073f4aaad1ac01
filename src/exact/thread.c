#include "exact/thread.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/counters.h"
#include "exact/native.h"
#include "exact/sampler.h"
#include "ledger/thread_record.h"

// Below the thread: the dispatcher's stack, and below that our signal handler's.
enum {
    STACK_SIZE = 96 << 10,
    SIGNAL_STACK_SIZE = 64 << 10,
    BELOW_THREAD = STACK_SIZE + SIGNAL_STACK_SIZE,
};

struct thread *threads;
uint32_t thread_counter_capacity;

static uint32_t slot_count;
static uint32_t record_count;

// Counters cost memory only once used, but their addresses count against these two limits.
static uint32_t choose_counter_capacity(void)
{
    enum {
        LEAST = 1 << 17,
        MOST = 1 << 22,
        SHARE_OF_LIMIT = 512
    };
    struct rlimit addresses = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &addresses);
    uint64_t bytes = MIN_OF(addresses.rlim_cur, process.ledger.file_size) / SHARE_OF_LIMIT;
    return (uint32_t)MAX_OF(LEAST, MIN_OF(MOST, ALIGN_DOWN(bytes, PAGE) / sizeof(uint64_t)));
}

static uint64_t counter_bytes(void)
{
    return (uint64_t)thread_counter_capacity * sizeof(uint64_t);
}

static uint64_t mapping_size(void)
{
    return BELOW_THREAD + CONTEXT_COUNTERS + counter_bytes();
}

static bool add_slot(struct thread *thread)
{
    struct ledger *ledger = &process.ledger;
    uint64_t offset;
    if (!ledger_map_area(ledger, thread_counters(thread), counter_bytes(), &offset))
        return false;
    struct ledger_slot *slot = ledger_append(ledger, LEDGER_RECORD_SLOT, sizeof *slot);
    if (!slot)
        return false;
    slot->counters_offset = offset;
    slot->counters_size = counter_bytes();
    thread->sampler.ring =
        process.handoff.sample_period_ns ? sample_ring_create(ledger, slot) : NULL;
    thread->context.counts =
        (struct count_source){.changed = END_OF_CHANGED, .counters = thread_counters(thread)};
    thread->slot = slot_count++;
    ledger_publish(ledger);
    return true;
}

static void fill_lookup_table(struct thread *thread)
{
    uint64_t *lookup = thread_lookup_table(thread);
    raw_syscall(SYS_madvise, lookup, LOOKUP_SLOTS * sizeof *lookup, MADV_POPULATE_WRITE);
    for (size_t i = 0; i < LOOKUP_SLOTS; i++)
        lookup[i] = (uint64_t)context_leave_by_lookup;
}

static struct thread *create(void)
{
    if (!thread_counter_capacity)
        thread_counter_capacity = choose_counter_capacity();
    long memory = process_map(mapping_size(), MAP_NORESERVE | MAP_STACK);
    if (raw_failed(memory))
        return NULL;
    struct thread *thread = (struct thread *)(memory + BELOW_THREAD);
    if (!add_slot(thread)) {
        raw_syscall(SYS_munmap, memory, mapping_size());
        return NULL;
    }
    arch_init_context(&thread->context);
    thread->context.stack = thread;
    fill_lookup_table(thread);
    thread->next = threads;
    threads = thread;
    return thread;
}

struct thread *thread_acquire(void)
{
    struct thread *thread = threads;
    while (thread && __atomic_load_n(&thread->busy, __ATOMIC_ACQUIRE))
        thread = thread->next;
    if (!thread && !(thread = create()))
        return NULL;
    thread->busy = true;
    thread->context.attention = false;
    thread->resume = NULL;
    thread->uncounted_branch = LEDGER_NONE;
    thread->settled = thread->in_syscall = thread->parked = false;
    thread->tid = 0;
    thread->cpu_before_ns = 0;
    thread->record = NULL;
    thread->sampler = (struct thread_sampler){.ring = thread->sampler.ring, .timer = -1};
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
    struct ledger_thread *record =
        thread_record_begin(&process.ledger, thread->slot, thread->group->pid);
    if (!record)
        native_give_up(LEDGER_NOTE_LEDGER_FULL);
    thread->record = record;
    thread->number = record_count++;
    process_unlock();
    thread->sampler.last_sample = arch_ticks();
    thread->sampler.last_sample_ns = record->start_ns;
    sampler_start(thread);
}

void thread_read_cpu_time(struct thread *thread)
{
    thread_record_read_cpu_time(thread->record, thread->cpu_before_ns);
}

void thread_end(struct thread *thread)
{
    if (!thread->record)
        return;
    process_lock();
    counters_add_up(thread_counters(thread), &thread->record->slot_totals);
    thread_record_end(thread->record);
    thread->record = NULL;
    process_unlock();
}

bool thread_survive_fork(struct thread *thread)
{
    for (struct thread *other = threads, *next; other; other = next) {
        next = other->next;
        if (other->sampler.ring)
            sample_ring_unmap(other->sampler.ring);
        if (other != thread)
            raw_syscall(SYS_munmap, (char *)other - BELOW_THREAD, mapping_size());
    }
    threads = thread;
    thread->next = NULL;
    thread->record = NULL;
    thread->cpu_before_ns = 0;
    thread->sampler = (struct thread_sampler){.stack_end = thread->sampler.stack_end, .timer = -1};
    slot_count = record_count = 0;
    if (process.has_ledger && add_slot(thread))
        return true;
    // The parent's counters must not stay mapped, or its ledger would seem live.
    raw_syscall(SYS_munmap, thread_counters(thread), counter_bytes());
    return false;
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
            raw_syscall(SYS_munmap, scratch->start, scratch->end - scratch->start);
        *scratch = (struct range){(uint64_t)memory, (uint64_t)memory + size};
    }
    return (void *)scratch->start;
}
