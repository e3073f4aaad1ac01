// The process that reads a job's ledgers while it runs and writes its profile. It has a session of
// its own, so it outlives whatever kills the program's process group.
#pragma once

#include "collect/job_folder.h"
#include "collect/output.h"
#include "launch/helper.h"
#include "launch/program.h"
#include "sources/counters.h"

struct collector_task {
    struct job *job;
    const struct job_folder *folder;
    const struct output *output;
    struct counter_session *counters;
    struct program *program;       // the collector releases it when all is ready
    const struct helper *sentinel; // whose socket must close when the launcher dies
    uint64_t checkpoint_interval_ns;
};

struct collector_answer {
    int start_error; // errno with which the program could not be started, or 0
    char *path;      // of the profile, if there is one
};

// Call it with all signals blocked.
MUST_USE struct error *collector_start(struct helper *collector, const struct collector_task *task);

// Passes on the job's outcome, and waits for the profile. After an error the job's folder is left.
// If the launcher dies without calling this, the collector kills the program and goes on alone.
MUST_USE struct error *collector_finish(const struct helper *collector,
                                        const struct collector_task *task,
                                        struct collector_answer *answer);
