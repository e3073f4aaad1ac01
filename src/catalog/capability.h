// Whether something can be measured on this machine: what `list` and `doctor` show.
#pragma once

#include "catalog/names.h"

struct capability {
    const char *name;
    const char *description;
    const char *unit;     // or NULL
    const char *formula;  // or NULL
    const char *contents; // of a set; otherwise NULL
    unsigned sources;     // bit N is set if source N can measure it here
    bool available;
    const char *reason; // why it, or a part of it, is not available; or NULL
    const char *remedy; // or NULL
};

typedef ARRAY(struct capability) capability_list;

struct capability_group {
    const char *key; // in JSON
    const char *title;
    capability_list capabilities;
};

struct core_description {
    const char *pmu; // NULL without one
    const char *identity;
    const char *mapping;
    const char *description;
};

struct checkup {
    const char *kernel;
    const char *architecture;
    bool has_paranoid_level;
    int paranoid_level;
    ARRAY(struct core_description) cores;
    const char *default_counters; // what --counters=auto comes to
    capability_list checks;
    name_list build_lacks;
};
