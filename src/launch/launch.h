// Runs a program under measurement. The calling process becomes the program's stand-in for good:
// it passes signals on, lets go of inherited descriptors, and must end through launch_exit.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "catalog/catalog.h"
#include "collect/job.h"
#include "collect/job_folder.h"
#include "collect/output.h"
#include "launch/parallel/ticket.h"

struct launch_options {
    char *const *command;
    const char *output;    // NULL: a new file named after the program
    bool discards_profile; // it lasts only until launch_exit, and `output` is not used
    bool keeps_stdout;     // the caller will print there
    enum counters_choice counters;
    const struct catalog *catalog;
    const char *set;                // NULL: the default
    bool is_default_set;            // it is an older tool's, and the user has not named it
    const char *const *event_lists; // the arguments of -e
    size_t event_list_count;
    bool region_cpu_time;        // whatever it costs
    bool is_repeatable;          // the caller has seen to that; ranks must be told
    const char *const *wrappers; // the arguments of --wrapper
    size_t wrapper_count;
    struct source_choice sources;
    uint64_t sample_period_ns; // 0: no sampling
    struct trace_request trace;
    struct simulation_request simulation;
    struct ticket ticket;         // from a run around the launcher
    void (*on_program_end)(void); // may be NULL; no rank calls it
};

struct launch {
    pid_t pid;
    int rank;         // negative: no launcher started this run
    bool has_fellows; // other ranks, which their launcher would end if this one failed
    int wait_status;  // what launch_exit imitates: the program's, or 125, 126 or 127
    char *profile;    // where it can be read; NULL after a failure, and for all ranks but one
    char *saved_as;   // the name to tell the user, or NULL if no file keeps it
    struct output output;
    struct job_folder folder;
};

// Returns when the program has ended and its profile is written. A rank that cannot be measured
// replaces this process.
MUST_USE struct error *launch_run(const struct launch_options *options, struct launch *launch);

// Says that the profile is at `path` and not where the user `named`. Even a quiet run must, or
// another run's profile would be read as this one's.
void launch_tell_displaced(const char *named, const char *path);

// Removes what was temporary, and ends as the program did. If fathom has `failed`, it ends with 125
// unless the program has failed too, or is one of several ranks.
_Noreturn void launch_exit(struct launch *launch, bool failed);
