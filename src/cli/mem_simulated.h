// `fathom mem` around a program, where no controller can be read: the program's own traffic, from
// the simulation of its caches.
#pragma once

#include <stdbool.h>

#include "launch/launch.h"

struct mem_simulation {
    char *const *command;
    const struct catalog *catalog;
    struct simulation_request simulation;
    const char *output; // or NULL
    bool json;
    bool wants_intervals;
    const char *why; // the controllers are not used, or NULL if the user asked for this
};

// Ends as the program did.
_Noreturn void mem_simulate(const struct mem_simulation *request);
