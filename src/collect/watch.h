// A collector's life while its job runs: rounds over the ledgers, checkpoints, and requests.
#pragma once

#include <poll.h>

#include "collect/collection.h"
#include "collect/requests.h"

struct watch {
    const struct job_folder *folder;
    struct collection collection;
    struct requests requests;
    struct machine_watch *machine;
    uint64_t next_round_ns;
    uint64_t checkpoint_interval_ns;
    uint64_t next_checkpoint_ns;
    pid_t checkpointer;
};

// Only what cannot wait until the program runs; watch_begin does the rest.
void watch_init(struct watch *watch, const struct job_folder *folder,
                uint64_t checkpoint_interval_ns);
void watch_begin(struct watch *watch, struct job *job, struct counter_session *counters);

// Collects until poll reports one of `wanted`, and fills in their `revents`.
void watch_until(struct watch *watch, struct pollfd *wanted, size_t count);

// Records the job's outcome, and finishes the collection.
void watch_finish(struct watch *watch);
