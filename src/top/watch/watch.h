// Watches running tasks from outside, one interval after the other.
#pragma once

#include "top/watch/history.h"
#include "top/watch/nodes.h"
#include "top/watch/procfs.h"

struct watch_options {
    name_list nodes;      // empty: all
    pid_list pids;        // empty: all of this user's, or for root everyone's
    bool with_children;   // of those pids
    bool prefers_engines; // where there are engines, the host's tasks are left out
    uint64_t delay_ns;    // how long an interval is expected to be
    struct slow_limits slow;
};

// Rows are in the order of their nodes, then of their ids. All of it holds until the next interval.
struct interval {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t sample_period_ns;
    const struct nodes *nodes;
    task_row_list threads;
    task_row_list processes;
    name_list notices; // what keeps tasks from being watched as well as they could be
    bool is_last;      // the chosen processes have ended
};

struct watch;

// Takes the first readings. It fails for an unknown node, and a pid that is not there or not this
// user's. It borrows the options.
MUST_USE struct error *watch_create(const struct watch_options *options, struct watch **result);
void watch_destroy(struct watch *watch);

// Ends an interval and starts the next. It fails if no task could be read.
MUST_USE struct error *watch_advance(struct watch *watch);
// The interval that has ended last.
const struct interval *watch_interval(const struct watch *watch);
