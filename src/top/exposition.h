// Tasks in Prometheus's text format, summed by user, command and Slurm job.
#pragma once

#include "top/watch/watch.h"

// Starts as {.most_series = ...}.
struct exposition {
    size_t most_series;
    ARRAY(struct task_group) groups;
};

void exposition_deinit(struct exposition *exposition);
// The least bound that leaves room for one group besides the one that takes the rest.
size_t exposition_fewest_series(void);

// Takes in the interval, and gives the text, which the caller frees.
char *exposition_advance(struct exposition *exposition, const struct interval *interval);
