// Follows which threads are idle, so that they cost little memory and no time in the collector.
//
// A thread is idle while it is in a system call, and once it has ended. Now and then a thread that
// enters a call looks at the others. One that has been idle for long is put to sleep: its counters
// are packed, and it is not looked at again until it wakes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

struct thread_idleness {
    struct thread *next_awake;
    uint64_t since;   // in ticks
    uint32_t sleeps;  // of the slot, whichever threads have had it
    bool keeps_array; // somebody has a copy of the array, so it must not be packed
};

// For a new slot, whose thread counts as running. The caller holds the lock.
void idle_add(struct thread *thread);
// In the child of a fork.
void idle_forget_all(void);

// The thread's counters do not change between these two. Both may take the lock, unless it is held.
void idle_begin(struct thread *thread, uint64_t now);
void idle_end(struct thread *thread);
