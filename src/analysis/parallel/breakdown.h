// Any row of a report, found by its name, with the time of each worker in it.
#pragma once

#include "analysis/parallel/parallel.h"

struct breakdown {
    const char *title;
    const char *time_kind; // "measured seconds"
    share_list spread;
    ARRAY(const struct site *) sites; // if it is made of whole sites, which have calls and bytes
};

struct breakdowns {
    ARRAY(struct breakdown) all;
    struct arena arena;
};

// `name` is a class, an operation, a function, FILE:LINE, or the end of a path in the tree table
// such as exchange/MPI_Get. The error suggests others.
MUST_USE struct error *breakdowns_find(const struct analysis *analysis, const char *name,
                                       struct breakdowns *found);
void breakdowns_deinit(struct breakdowns *breakdowns);

// By member of a group of all the workers; NULL if the row has no calls. The caller frees it.
struct call_sums *breakdown_sums(const struct breakdown *breakdown, const struct group *group);
