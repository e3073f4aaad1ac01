// What /proc tells about a process and its threads. None of it disturbs them.
#pragma once

#include <sys/types.h>

#include "collect/sampling/frame_rules.h"
#include "ledger/reader/reader.h"

// A descriptor, or -1 with errno set.
int proc_open(pid_t pid, pid_t tid, const char *name);
// Reads the file anew, as a terminated text. False if it is gone or empty.
bool proc_read(int fd, char *text, size_t size);

struct schedule {
    uint64_t cpu_ns;
    uint64_t preempted_ns; // waiting for a CPU, up to when it last got one
    uint64_t turns;        // on a CPU
};

// From a thread's schedstat.
bool proc_read_schedule(int fd, struct schedule *schedule);
// From a thread's `syscall` file. False unless the thread is blocked.
bool proc_read_blocked_frame(int fd, struct frame *frame);

typedef void code_visitor(void *context, struct reader_module *mapping);

// Visits the executable mappings, which lack build ids. Returns whether the process also maps the
// file with that inode.
bool proc_visit_code(pid_t pid, ino_t inode, code_visitor *visit, void *context);

// When the process was forked, to the kernel's tick; 0 if it has ended.
uint64_t proc_start_ns(pid_t pid);
// To the kernel's tick.
uint64_t proc_user_time_ns(pid_t pid, pid_t tid);
