// Resumes a call that a signal of ours has interrupted, so that it times out when it would have.
#pragma once

#include <poll.h>

#include "exact/kernel/syscalls.h"

struct uring_wait {
    uint64_t mask;
    uint32_t mask_size;
    uint32_t least_wait_us;
    uint64_t timeout;
};

// What is left of an interrupted call.
struct resumed_call {
    // If this is not 0, `call` only waits for a socket. Should that time out, this is the result;
    // should the socket get ready, the original call is to be made.
    long on_timeout;
    struct syscall call;
    // The arguments may point to these.
    struct timespec left;
    struct pollfd socket;
    struct uring_wait uring;
};

// Copies `size` bytes of the program's memory, and says whether they could be read.
typedef bool timeouts_reader(void *to, uint64_t from, size_t size);

// Call it once, before any call is made for the program.
void timeouts_start_clock(void);
// The time on CLOCK_MONOTONIC at which arch_ticks read `ticks`, or a little later.
uint64_t timeouts_time_of(uint64_t ticks);

// Plans the rest of a call that began at `began_ns`. The plan works once it lies at `address`.
// False if it is just the original call, which has no timeout or keeps track of it by itself.
bool timeouts_plan(struct resumed_call *resumed, uint64_t address, const struct syscall *original,
                   uint64_t began_ns, timeouts_reader *read);
// Makes the rest of the call through `make`, and gives the original call's result.
long timeouts_resume(const struct syscall *original, uint64_t began_ns, timeouts_reader *read,
                     long (*make)(long number, const uint64_t arguments[6]));
