// The collector of a program that has started it, having no launcher
// (runtime/monitor/own_collector.h). While the program waits, for the start and at its exit, what
// this process writes to its standard error appears on the program's.
#pragma once

#include "collect/watch.h"
#include "launch/launch.h"
#include "launch/process_handle.h"

// `{0}` with a pid is ready for linked_prepare.
struct linked {
    pid_t pid;
    struct job job;
    struct counter_session *counters;
    struct job_folder folder;
    struct output output;
    struct watch watch;
    struct process_handle program;
    int end_listener;
};

// Chooses the events, and may be called again after a failure. `options->command` is not used.
MUST_USE struct error *linked_prepare(struct linked *linked, const struct launch_options *options);
// Lets the program go on. With `discards_profile`, a profile is kept only if it ends abruptly.
MUST_USE struct error *linked_start(struct linked *linked, const struct launch_options *options);
// Returns when the program has ended, or waits in exit. `*path` stays NULL if no file was written.
MUST_USE struct error *linked_collect(struct linked *linked, const struct launch_options *options,
                                      char **path);
