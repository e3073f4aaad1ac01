// The rows of regions. Their counts are readings whose scope names a thread and a region.
#pragma once

#include "profile/rows.h"

struct profile_region {
    const char *label;
    bool has_number;
    int64_t number;
    const char *caller;
    profile_id file;
    unsigned line;
    unsigned end_line;
};

// One thread's.
struct profile_region_time {
    profile_id region;
    profile_id thread;
    uint64_t calls;
    uint64_t wall_ns;
    uint64_t exclusive_ns;
    uint64_t recursive_ns;
    bool has_cpu;
    uint64_t cpu_ns;
    uint64_t min_ns;
    uint64_t max_ns;
    double squared_ns;
    double pair_ns;
    uint64_t overhead_ns;
    uint64_t left_open;
};

struct profile_writer;

profile_id profile_intern_region(struct profile_writer *writer,
                                 const struct profile_region *region);
void profile_add_region_time(struct profile_writer *writer, const struct profile_region_time *time);
