// Many small reads of the program's memory, none of which can fault, for the price of a few system
// calls. Safe in a signal handler.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SAFE_BLOCK_SIZE = 256
};

// The reads of one sample.
struct safe_reads {
    struct block_cache *cache; // NULL while another thread has it
    int32_t tid;
    unsigned calls_left;
    uint64_t spare_address; // of the block below, which serves where the cache cannot; or 0
    char spare[SAFE_BLOCK_SIZE];
};

// Maps the cache.
void safe_reads_prepare(void);
// In the child of a fork.
void safe_reads_after_fork(void);

// `tid` is the calling thread's. The process's id would not do once the main thread has ended.
void safe_reads_begin(struct safe_reads *reads, int32_t tid);
// False unless all of `size` could be read, or once the reads have made too many system calls.
// `reads` is a struct safe_reads.
bool safe_reads_copy(void *reads, void *to, uint64_t from, size_t size);
void safe_reads_end(const struct safe_reads *reads);
