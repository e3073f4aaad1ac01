// Reads the Python frames of a thread of another process, through its /proc/PID/mem.
#pragma once

#include "cpython/stack.h"

struct python_remote;

// NULL if the thread has none. They last until the next call with `*remote`, which starts as NULL
// and is the caller's to free. `*thread_state` starts as 0, and is kept for the same thread's next
// call.
const struct python_stack *python_remote_stack(struct python_remote **remote,
                                               const struct python_interpreter *python,
                                               int memory_fd, int32_t tid, uint64_t *thread_state);
