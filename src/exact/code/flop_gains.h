// Tells, at each sample, how many FLOPs each superblock has done since the thread's last one. The
// collector shares those out among the lines of a Python script, so only such a process keeps them.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct superblock;
struct thread;

// What one thread has reported so far.
struct reported_flops {
    int64_t *totals; // by superblock; mapped when it is first needed
    uint32_t count;
    // The totals are of the thread's counters as they were at these.
    int32_t pid;
    uint64_t flush_step;
};

// For each new superblock and counter, and for a flush. The caller holds the lock.
void flop_gains_add_superblock(const struct superblock *superblock);
void flop_gains_add_counter(uint32_t number);
void flop_gains_forget_all(void);
// Just before an idle thread's array of counters is emptied. The caller holds the lock.
void flop_gains_before_packing(struct thread *thread);

// Writes a list of struct flop_gain, and returns its size. The calling thread must have been
// interrupted in the code cache, at the program's address `pc`; it needs no lock.
size_t flop_gains_write(struct thread *thread, uint64_t pc, void *to, size_t capacity);
