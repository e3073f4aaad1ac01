// A collector's life while its job runs: rounds over the ledgers, checkpoints, and requests.
#pragma once

#include <poll.h>

#include "collect/checkpoint_schedule.h"
#include "collect/collection.h"
#include "collect/containers/server.h"
#include "collect/requests.h"

struct watch {
    const struct job_folder *folder;
    struct collection collection;
    struct requests requests;
    struct server *server; // of containers
    struct machine_watch *machine;
    uint64_t next_round_ns;
    struct checkpoint_schedule schedule;
    uint64_t checkpoint_begun_ns; // the last one's, or the run's start
    uint64_t checkpoint_cost_ns;  // how long the last one took
    bool is_checkpoint_wanted;    // apart from the schedule
    pid_t checkpointer;           // 0 while no checkpoint is being written
    pid_t sweeper;
};

// Only what cannot wait until the program runs; watch_begin does the rest. With a
// `checkpoint_interval_ns` of 0, checkpoints come early and then less often.
void watch_init(struct watch *watch, const struct job_folder *folder,
                uint64_t checkpoint_interval_ns, translator_finder *find_translator);
void watch_begin(struct watch *watch, struct job *job, struct counter_session *counters);

// Collects until poll reports one of `wanted`, and fills in their `revents`.
void watch_until(struct watch *watch, struct pollfd *wanted, size_t count);

// Has the run saved as soon as possible, since it may be about to be killed.
void watch_want_checkpoint(struct watch *watch);

// Records the job's outcome, and finishes the collection.
void watch_finish(struct watch *watch);
