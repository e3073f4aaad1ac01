// The side of a `fathom run` that stands before one rank, and shares its node's collector.
#pragma once

#include "launch/collector.h"
#include "launch/parallel/address.h"
#include "launch/parallel/position.h"

struct membership {
    int socket;
    struct welcome welcome;
    bool is_in_totals; // see struct member
};

// Finds the collector, or starts one for `task`. Call it with all signals blocked.
MUST_USE struct error *membership_begin(struct membership *membership,
                                        const struct collector_task *task,
                                        const struct position *position,
                                        const struct ticket *ticket);
// Has the collector take the program on, and releases it.
void membership_present(const struct membership *membership, const struct job *job,
                        struct program *program, const struct rank *rank);
// Passes on the outcome. The job's last member waits for the profile and gets its `*path`.
MUST_USE struct error *membership_end(const struct membership *membership,
                                      const struct outcome *outcome, char **path);
