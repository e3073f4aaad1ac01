// Shows the memory traffic, live or around a program.
#pragma once

#include <stdio.h>

#include "sources/memory/meter.h"

struct mem_watch {
    struct memory_meter *meter;
    struct machine_traffic *traffic; // described, and with its background
    FILE *out;
    bool json;
    double interval_seconds; // around a program, 0 shows its whole run alone
};

// With 0 intervals it goes on for ever.
MUST_USE struct error *mem_watch_live(const struct mem_watch *watch, unsigned long intervals);

// `wait_status` is the program's, or says 125, 126 or 127 if it never ran. All signals stay
// blocked.
MUST_USE struct error *mem_watch_program(const struct mem_watch *watch, char *const *command,
                                         int *wait_status);
