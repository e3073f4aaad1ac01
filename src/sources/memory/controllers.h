// Finds the machine's memory controllers in sysfs. Nothing is opened.
#pragma once

#include "catalog/controller_kinds.h"
#include "sources/event_name.h"

struct controller_channel {
    const char *pmu;
    const char *memory; // as in its kind
    size_t event_count;
    int socket;
    int number; // the kernel's, so there may be gaps
    int cpu;    // on which its events are opened
    struct event_code codes[2];
    double bytes[2];     // of one count of each
    const char *problem; // not NULL: it cannot be counted
};

struct controllers {
    struct arena arena;
    controller_kind_list kinds;
    // Of their kinds; NULL if none was found.
    const char *name;
    const char *description;
    ARRAY(struct controller_channel) channels; // by socket and number
    name_list notes;    // what was corrected or assumed, and what the figures leave out
    name_list problems; // PMUs that are left out, and why
};

// A quick look that needs no data file: false if no PMU counts for more than a task.
bool controllers_may_exist(void);

// Fails only for a wrong data file. `controllers` needs controllers_deinit even then.
MUST_USE struct error *controllers_init(struct controllers *controllers,
                                        const struct catalog *catalog);
void controllers_deinit(struct controllers *controllers);
