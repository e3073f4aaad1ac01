// What /proc tells about a task. None of it disturbs the task, which may end at any moment.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/array.h"

typedef ARRAY(pid_t) pid_list;

// For CLEANUP(pid_list_deinit).
static inline void pid_list_deinit(pid_list *ids)
{
    array_deinit(ids);
}

// Adds the threads of `pid`, the main one first, or with a `pid` of 0 all processes. False if it is
// gone.
bool proc_list(pid_t pid, pid_list *ids);

// Once the main thread has ended, /proc/PID shows nothing of the process's memory: no maps, exe,
// root, cmdline, environ or VmHWM, and `io` is root's alone. /proc/TID shows them all. This gives
// the id to use there: `pid`, unless it has ended and another thread has not.
pid_t proc_live_thread(pid_t pid);

// Why a file or folder of /proc could not be opened since the last call, if that was no matter of
// the task: as for want of descriptors. Otherwise 0. The task will have looked as if it were gone.
int proc_take_failure(void);

// A file of a thread, or with a `tid` of 0 of the whole process. -1 or NULL with errno set.
int proc_open(pid_t pid, pid_t tid, const char *name);
FILE *proc_open_stream(pid_t pid, const char *name);
// Reads the file anew, as a terminated text. False if it is gone or empty.
bool proc_read(int fd, char *text, size_t size);
bool proc_read_file(pid_t pid, pid_t tid, const char *name, char *text, size_t size);

// Fields of the file `stat`, as proc(5) numbers them.
enum {
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_MAPPED_BYTES = 23,
    STAT_START_CODE = 26,
    STAT_END_CODE = 27,
    STAT_START_STACK = 28,
    STAT_PROCESSOR = 39,
};

struct proc_stat {
    char comm[64]; // may hold any bytes
    char state;
    uint64_t fields[STAT_PROCESSOR + 1];
};

// False if the task is gone.
bool proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
// The times in `stat` are in ticks.
uint64_t proc_ticks_ns(uint64_t ticks);

struct schedule {
    uint64_t cpu_ns;
    uint64_t preempted_ns; // waiting for a CPU, up to when it last got one
    uint64_t slices;       // on a CPU
};

// From a thread's `schedstat`.
bool proc_read_schedule(int fd, struct schedule *schedule);

struct maps_line {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    bool executable;
    char *path; // empty for anonymous memory
};

// Takes apart a line of `maps`, which `path` then points into.
struct maps_line proc_parse_maps_line(char *line);
