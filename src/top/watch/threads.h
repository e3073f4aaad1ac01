// Reads the threads of a watched process, for tasks.c.
#pragma once

#include "top/watch/tasks.h"

// Adds those that are new, and drops those that have ended.
void process_read_threads(const struct tasks *tasks, struct watched_process *process);
// Ends the interval of a thread that is known not to have run.
void thread_rest(struct watched_thread *thread, uint64_t now_ns);
