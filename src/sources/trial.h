// Finds out which events the PMU can count at one time.
//
// The kernel accepts some groups that it can never schedule, as when its watchdog holds a counter.
// So a group is tried on the calling thread, which moves to the right kind of core for that.
#pragma once

#include <sched.h>

#include "sources/cores.h"
#include "sources/perf_open.h"

struct counter_trial {
    ARRAY(int) fds; // of the group, the leader's first
    int kept_fd;    // or -1
    bool has_moved;
    cpu_set_t affinity; // from before the move
};

// False if this thread may not run on such a core. The trial needs counter_trial_deinit even then.
bool counter_trial_init(struct counter_trial *trial, const struct core_kind *kind);
void counter_trial_deinit(struct counter_trial *trial);

// Whether the kernel knows the event at all.
bool counter_trial_opens(struct counter_trial *trial, const struct perf_event_attr *attr);
// Adds the event to the group, if all then get counters.
bool counter_trial_add(struct counter_trial *trial, const struct perf_event_attr *attr);
// Keeps the group's first `count` events.
void counter_trial_cut(struct counter_trial *trial, size_t count);
