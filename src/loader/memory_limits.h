// Keeps fathom's memory out of what the kernel holds against the program: the memory that it may
// lock, the size of its address space and data, and the number of its mappings.
//
// `folder` is the job's. All that is mapped from there is fathom's, as is all that own_memory.h
// lists.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Does what mlockall would do in a bare run, and gives what it would give.
long memory_limits_lock_all(const char *folder, int flags);

// By how many bytes a request would have made the process grow, as far as is known.
struct memory_request {
    uint64_t least;
    uint64_t most;
};

// Of a call of mmap, mremap, mprotect, brk or their kin.
struct memory_request memory_limits_request_of(long number, const uint64_t arguments[6]);
// Whether a request that the kernel has just refused might have been granted in a bare run.
bool memory_limits_are_our_fault(const char *folder, struct memory_request request);
bool memory_limits_lack_mappings(void);
// The lower of the limits on address space and data.
uint64_t memory_limits_bytes(void);
