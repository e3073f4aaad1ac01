// The process's handles: one for each label or number that has been asked for.
#pragma once

#include "runtime/regions/label.h"
#include "runtime/regions/regions.h"

struct fathom_region {
    size_t index; // they are counted from 0
    bool numbered;
    int64_t number;
    struct label label;
    char text[];
};

// NULL if the process is not measured, or memory has run out.
const struct fathom_region *handle_of_label(struct label label);
