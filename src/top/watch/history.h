// Follows tasks from one interval to the next: their recent rates, and how long they have been
// slow.
#pragma once

#include "base/map.h"
#include "top/watch/row.h"

// A limit of 0 is not set.
struct slow_limits {
    double mflops;
    double vector_percent;
    unsigned intervals;
};

// `{0}` is empty.
struct histories {
    struct map indexes;
    struct task_history *items;
};

void histories_deinit(struct histories *histories);
// Sets the rows' `history` and `slow`, and forgets the tasks that have no row.
void histories_advance(struct histories *histories, task_row_list *rows,
                       const struct slow_limits *limits);

// Whether the task is busy, and its source has no figure to hold against any of the limits.
bool slow_limits_miss(const struct slow_limits *limits, const struct task_row *row);
