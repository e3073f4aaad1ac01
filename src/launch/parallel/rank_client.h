// The side of a `fathom run` that stands before one rank, and shares its node's collector.
#pragma once

#include "launch/collector.h"
#include "launch/parallel/address.h"
#include "launch/parallel/position.h"

struct rank_client {
    int socket;
    struct welcome welcome;
    bool is_in_totals; // see struct local_rank
};

// Finds the collector, or starts one for `task`. Call it with all signals blocked.
MUST_USE struct error *rank_client_begin(struct rank_client *rank_client,
                                         const struct collector_task *task,
                                         const struct position *position,
                                         const struct ticket *ticket);
// Has the collector take the program on, and releases it.
void rank_client_present(const struct rank_client *rank_client, const struct job *job,
                         struct program *program, const struct rank *rank);
// Passes on the outcome. The job's last local rank waits for the profile and gets its `*path`.
MUST_USE struct error *rank_client_end(const struct rank_client *rank_client,
                                       const struct outcome *outcome, char **path);
