// When a run is saved.
//
// Whenever a run of over 5 s is killed, its last checkpoint must hold half of it. So each is due at
// a fixed multiple, less than two, of the run's age at the one before; what is left to two is the
// time for writing it, and one that would take longer is begun sooner. A run of an hour has about
// twenty, and the nodes of a job, which start together, keep in step.
#pragma once

#include <stdint.h>

// Times count from the start of the run.
struct checkpoint_schedule {
    uint64_t interval_ns; // the user's choice, or 0
    uint64_t due_ns;
    uint64_t last_ns; // when the last one was begun
};

struct checkpoint_schedule checkpoint_schedule_create(uint64_t interval_ns);
// When to begin the next checkpoint, if the last one took `cost_ns`.
uint64_t checkpoint_schedule_next(const struct checkpoint_schedule *schedule, uint64_t cost_ns);
// Takes note that it has begun.
void checkpoint_schedule_advance(struct checkpoint_schedule *schedule, uint64_t now_ns);
