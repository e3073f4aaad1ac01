// How each kind of memory controller is counted, from the files in each data folder's memory/.
#pragma once

#include "catalog/catalog.h"

// Any of these may be NULL.
struct controller_event {
    const char *alias; // the kernel's name for it, less the channel's number if there are several
    const char *terms; // its codes, for a kernel that has no alias
    const char *wrong; // codes that some kernels give the alias by mistake
};

struct controller_kind {
    const char *name;
    const char *description;
    const char *memory; // what it controls, if that is beside the ordinary memory; or NULL
    const char *note;   // what users should know of its figures, or NULL
    const char *pmu;    // an extended shell pattern
    const char *match;  // patterns for the CPUs that are known to have it
    bool may_guess;     // its codes may be tried on other CPUs
    unsigned channels;  // of one PMU
    unsigned event_step;
    double bytes;       // of one count, where the kernel gives no scale
    double wrong_bytes; // a scale that some kernels give by mistake, or 0
    // Reads, then writes; or just one, for both together.
    struct controller_event events[2];
    size_t event_count;
};

typedef ARRAY(struct controller_kind) controller_kind_list;

// The user's come first. The texts are the arena's.
MUST_USE struct error *controller_kinds_read(const struct catalog *catalog, struct arena *arena,
                                             controller_kind_list *kinds);
