#include "exact/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/native.h"
#include "exact/simulation/setup.h"
#include "exact/thread.h"
#include "loader/own_memory.h"

struct process process;

enum lock_state {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

enum {
    HUGE_PAGE = 2 << 20
};

static int lock;

// The child of a vfork outlives its parent's threads, one of which may have held the lock.
static void wait_for_lock(void)
{
    struct thread *thread = thread_self();
    int32_t parent = thread->group->sharing_parent;
    const struct timespec patience = {.tv_sec = 1};
    if (raw_syscall(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, CONTENDED, parent ? &patience : NULL) ==
            -ETIMEDOUT &&
        raw_syscall(SYS_getppid) != parent) {
        thread->holds_lock = true;
        native_give_up(LEDGER_NOTE_SHARER_KILLED);
    }
}

void process_lock(void)
{
    int expected = UNLOCKED;
    if (!__atomic_compare_exchange_n(&lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED)) {
        while (__atomic_exchange_n(&lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
            wait_for_lock();
    }
    thread_self()->holds_lock = true;
}

void process_unlock(void)
{
    thread_self()->holds_lock = false;
    if (__atomic_exchange_n(&lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        raw_syscall(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
}

// Our memory lies in two zones, far below the translator: the threads' in the lower one.
#define ZONE_SIZE (UINT64_C(1) << 40)

static uint64_t next_address(size_t size, uint64_t alignment)
{
    static uint64_t used;
    uint64_t offset = __atomic_fetch_add(&used, size + alignment - PAGE, __ATOMIC_RELAXED);
    return ALIGN_UP(process.translator.start - 2 * ZONE_SIZE + offset % ZONE_SIZE, alignment);
}

long process_map(size_t size, int flags)
{
    return own_memory_map(next_address(ALIGN_UP(size, PAGE), size % HUGE_PAGE ? PAGE : HUGE_PAGE),
                          size, PROT_READ | PROT_WRITE, flags);
}

long process_map_aligned(size_t size, int flags)
{
    long address = own_memory_map(next_address(size, size), size, PROT_READ | PROT_WRITE, flags);
    if (raw_failed(address) || (uint64_t)address % size == 0)
        return address;
    own_memory_unmap((void *)address, size);
    address = process_map(2 * size, flags);
    return raw_failed(address) ? address : (long)ALIGN_UP((uint64_t)address, size);
}

long process_map_early(size_t size, size_t alignment)
{
    static struct range left;
    if (!left.end) {
        long block = process_map(HUGE_PAGE, 0);
        if (raw_failed(block))
            return block;
        raw_syscall(SYS_madvise, block, HUGE_PAGE, MADV_HUGEPAGE);
        left = (struct range){(uint64_t)block, (uint64_t)block + HUGE_PAGE};
    }
    uint64_t start = ALIGN_UP(left.start, alignment);
    if (start + size > left.end)
        return -ENOMEM;
    left.start = start + size;
    return (long)start;
}

void process_populate(const void *start, size_t size)
{
    raw_syscall(SYS_madvise, start, size, MADV_POPULATE_WRITE);
}

long process_reserve(size_t size)
{
    return own_memory_reserve(next_address(size, PAGE), size, MAP_NORESERVE);
}

long process_reserve_with_gap(size_t size)
{
    static uint64_t used;
    uint64_t start = ALIGN_DOWN(process.translator.start - 4 * ZONE_SIZE, HUGE_PAGE) + used;
    used += ALIGN_UP(size, HUGE_PAGE);
    return own_memory_reserve(start, size, MAP_NORESERVE | MAP_STACK);
}

void process_create_ledger(void)
{
    simulation_read_setup();
    const struct handoff *handoff = &process.handoff;
    process.identity = (struct ledger_identity){
        .pid = (int32_t)raw_syscall(SYS_getpid),
        .parent_pid = (int32_t)raw_syscall(SYS_getppid),
        .start_ns = handoff->start_ns ? handoff->start_ns : raw_clock_ns(CLOCK_MONOTONIC),
        .generation = (uint32_t)handoff->generation,
    };
    process.has_ledger = ledger_create(&process.ledger, handoff->folder, &process.identity,
                                       LEDGER_MODE_NATIVE, PAGE) == 0;
    process.ledger.reserve = process_reserve;
    if (process.has_ledger)
        ledger_add_program(&process.ledger, handoff->program);
}

void *process_append(enum ledger_record_type type, size_t size)
{
    void *record = ledger_append(&process.ledger, type, size);
    if (!record)
        native_give_up(LEDGER_NOTE_LEDGER_FULL);
    return record;
}
