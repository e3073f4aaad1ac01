#include "exact/give_back.h"

#include <linux/futex.h>

#include "base/raw_syscall.h"
#include "exact/code/tracking.h"
#include "exact/slot.h"
#include "loader/own_memory.h"

// Threads that still have their stacks. None goes on before all memory has been given back.
static int remaining;

static bool is_shared_with_a_child(const struct thread *self)
{
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->busy && thread->group != self->group)
            return true;
    }
    return self->group->pid != process.identity.pid;
}

bool give_back_shared_memory(struct thread *self)
{
    if (is_shared_with_a_child(self))
        return false;
    bool recipes_are_in_use = false;
    for (struct thread *thread = threads, *next; thread; thread = next) {
        next = thread->next;
        // A thread that was stopped in libfathom goes on with the list that it has taken.
        struct count_source *counts = &thread->context.counts;
        counts->changed = END_OF_CHANGED;
        remaining += thread->busy;
        if (!thread->busy)
            thread_unmap(thread);
        else if (counts->reading)
            recipes_are_in_use = true;
        else
            slot_unmap(thread);
    }
    threads = NULL;
    if (process.has_ledger)
        ledger_unmap_records(&process.ledger);
    own_memory_unmap((void *)process.decoder.start, process.decoder.end - process.decoder.start);
    if (!recipes_are_in_use)
        own_memory_unmap_all();
    return true;
}

void give_back_stack_and_leave(struct thread *thread)
{
    struct range memory = thread_memory(thread);
    // libfathom keeps a pointer into the context.
    if (tracking_is_on())
        memory.end = (uint64_t)thread;
    own_memory_forget((void *)memory.start);
    arch_unmap_and_jump_native(thread, memory, &remaining);
    if (__atomic_sub_fetch(&remaining, 1, __ATOMIC_RELEASE) == 0)
        raw_syscall(SYS_futex, &remaining, FUTEX_WAKE_PRIVATE, INT_MAX);
}
