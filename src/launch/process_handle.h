// Watches for the end of a process that is not our child, and can kill it. A later process that
// gets the same pid is not mistaken for it.
//
// This is a pidfd where the kernel has those, from Linux 5.3 on. Elsewhere a timer wakes the
// watcher to look at /proc, where the start time tells one owner of a pid from the next.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_handle {
    int fd; // readable when process_handle_has_ended is worth asking; -1 if there is no process
    pid_t pid;
    bool is_timer;
    uint64_t start_ticks;
};

// On failure `fd` is -1, and errno is set.
struct process_handle process_handle_open(pid_t pid);
void process_handle_close(struct process_handle *handle);

// True once all its threads have ended, whether or not its parent has waited for it.
bool process_handle_has_ended(const struct process_handle *handle);
// Sends SIGKILL and waits for the end, without a limit if `most_ms` is -1. False if the process
// could not be signalled and may still be running.
bool process_handle_kill(const struct process_handle *handle, int most_ms);
