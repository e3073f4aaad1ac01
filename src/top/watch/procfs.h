// What top takes from /proc. A name may hold any bytes, and a task may end at any moment.
#pragma once

#include "base/proc.h"
#include "top/watch/row.h"

struct task_clock {
    uint64_t cpu_ns;
    uint64_t runnable_ns;
    uint64_t user_ticks;
    uint64_t system_ticks;
};

struct task_status {
    char comm[64];
    char state;
    bool is_kernel_thread;
    pid_t parent;
    unsigned threads;
    unsigned cpu;   // where it last ran
    uint64_t birth; // in ticks since the boot
    uint64_t image; // changes at an exec
    uint64_t mapped_bytes;
    uint64_t user_ticks;
    uint64_t system_ticks;
};

// Adds, in order, the processes or else the threads of `pid`.
void procfs_list(pid_t pid, pid_list *ids);
// Of a thread, or with a `tid` of 0 of the whole process. False if it is gone.
bool procfs_status(pid_t pid, pid_t tid, struct task_status *status);
// The CPU time of all its threads, past and present, at the cost of one system call.
bool procfs_process_cpu(pid_t pid, uint64_t *cpu_ns);
// The folder of its threads, or -1. Most of the cost of a thread's file is the way there.
int procfs_open_threads(pid_t pid);
// Sets `cpu_ns` and `runnable_ns`. False if it is gone, or the kernel keeps no such figures.
bool procfs_thread_cpu(int threads_fd, pid_t tid, struct task_clock *clock);
bool procfs_user(pid_t pid, uid_t *user);
// The process of a thread, and the id by which the thread knows itself in its PID namespace. Both
// give `tid` if it is gone.
pid_t procfs_process_of(pid_t tid);
pid_t procfs_inner_id(pid_t tid);

// If `after_dashes`, the command starts after the first "--", as that of an engine's task does.
void task_owner_init(struct task_owner *owner, pid_t pid, const char *fallback, bool after_dashes);
void task_owner_deinit(struct task_owner *owner);

// The present, as births are dated.
uint64_t procfs_now_ticks(void);
