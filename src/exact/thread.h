// A translated thread: its stacks, counters and state. The memory is recycled when it ends.
#pragma once

#include "exact/arch.h"
#include "exact/code/flop_gains.h"
#include "exact/code/hot_edges.h"
#include "exact/code/retranslation.h"
#include "exact/idle.h"
#include "exact/kernel/signal_state.h"
#include "exact/process.h"
#include "exact/simulation/state.h"
#include "ledger/sample.h"
#include "ledger/short_threads.h"

// Threads that are one process to the kernel. The child of a vfork shares memory, but is its own.
struct thread_group {
    struct signal_actions *actions;
    int32_t pid;
    int32_t sharing_parent; // the pid of a parent with the same memory, or 0
    int size;               // threads that have not begun to exit
    int leaving;            // a value of enum departure
};

struct clone_request {
    uint64_t flags;
    uint64_t stack; // or 0
};

struct thread_sampler {
    struct sample_ring *ring;
    int timer; // or -1
    int busy;
    uint64_t ticks;     // of the timer
    uint64_t stack_end; // as far as is known
    // By the time-stamp counter:
    uint64_t entered_kernel;
    uint64_t unsampled_wait; // in system calls, since the last SAMPLE_BLOCKED
    uint64_t recent_wait;    // since any sample
    uint64_t last_sample;
    // By the clock:
    uint64_t last_sample_ns;
    uint64_t waited_ns;
    // The thread's voluntary context switches, when each of the two waits was last looked at:
    uint64_t unsampled_switches;
    uint64_t recent_switches;
};

// What a flush of the code cache needs to know of a thread.
struct cache_user {
    bool is_inside;           // it runs in the cache, or holds a pointer into it
    bool has_counted;         // its slot's counters have been in use since the last flush
    bool is_recalled;         // it must leave its fragment; see thread_recall_others
    bool is_in_volatile_code; // as the last tick found it
    bool finds_it_quiet;      // likewise; see code/retranslation.h
    bool seeks_hot_edges;     // likewise; see code/hot_edges.h
    struct quiet_spell quiet_spell;
    struct hot_edge_search hot_edge_search;
    struct recorded_transfer *recorded; // the last one, while it runs a recording fragment
    // The instruction of the system call that it is in: its number, or after a flush its total.
    uint8_t syscall_length;
    uint32_t syscall_number;
    struct ledger_instruction_total *syscall_total;
    struct ledger_slot_total *slot_total; // NULL before the slot's first flush
};

// A thread's `resume` from when it reaches a system call until the call is complete. The call's
// instruction is counted, and `pc` is the address after it.
#define RESUME_AT_SYSCALL ((const uint8_t *)1)

struct thread {
    struct context context;

    // Where the program goes on: at `resume` in the code cache, or if that is NULL, at `pc`.
    const uint8_t *resume;
    uint64_t pc;
    uint32_t uncounted_branch; // the instruction that branched to `pc`, or LEDGER_NONE
    bool settled;              // `pc` and the registers are the program's, as a sample needs
    bool in_syscall;
    bool holds_lock;
    bool parked; // waits for its group to go native

    int busy; // the memory is in use
    int32_t tid;
    uint32_t slot;
    uint32_t number;           // of its record
    uint32_t *activity;        // its slot's word; see ledger/activity.h
    uint32_t counter_capacity; // if more is mapped than for the other threads
    uint64_t packed_state;     // a copy, since the original may lie in a hole
    bool has_ended;
    bool is_recycled; // an earlier thread has had this memory
    struct thread *next_ended;
    struct thread_idleness idleness;
    uint64_t cpu_before_ns;
    struct ledger_thread *record;
    struct short_threads short_threads; // of its slot
    struct thread_group *group;
    struct thread *next;
    struct range scratch; // see thread_scratch
    struct thread_sampler sampler;
    uint64_t python_state; // as it was last found
    struct reported_flops reported_flops;
    struct thread_bursts bursts;
    struct thread_allocations allocations;
    struct cache_user cache_user;
    struct thread_group own_group;
    struct clone_request origin;
    struct thread_signals signals;
    struct signal_actions own_actions;
};

_Static_assert(sizeof(struct thread) <= CONTEXT_SIZE, "");

// All threads, those whose memory is free included.
extern struct thread *threads;

// With the lock held, or as the process starts. NULL if there is no room.
struct thread *thread_acquire(void);
// On the thread itself: points the context register and the kernel's signal stack at its memory.
void thread_adopt(struct thread *thread, uint64_t stack_pointer);
// Gives the thread a record in the ledger, and starts sampling. Takes the lock.
void thread_begin(struct thread *thread);
// Closes its record, so that another thread can have its counters. Takes the lock.
void thread_end(struct thread *thread);
// Brings the record's CPU time up to date, from any thread of the group.
void thread_read_cpu_time(struct thread *thread);
// With the lock held, after code has been dropped. A thread leaves such code only at its next taken
// branch. One that was preempted there could otherwise go on, much later, with instructions that
// have been written over.
void thread_recall_others(void);
// In the child of a fork, with the lock held: drops the other threads, and maps fresh counters.
bool thread_survive_fork(struct thread *thread);

// Its stacks and itself.
struct range thread_memory(const struct thread *thread);
// For another thread, which will not run again. Leaves it on the list.
void thread_unmap(struct thread *thread);

stack_t thread_signal_stack(const struct thread *thread);
// Memory that holds until the next call, or NULL.
void *thread_scratch(struct thread *thread, size_t size);

static inline struct thread *thread_self(void)
{
    return (struct thread *)arch_context();
}

static inline uint64_t *thread_counters(struct thread *thread)
{
    return (uint64_t *)((char *)thread + CONTEXT_COUNTERS);
}
