// Puts all hosts on one clock. Private to this folder.
#pragma once

#include "analysis/trace/trace.h"

enum {
    MOST_LIFTS = 8
};

// Nothing that comes from `from` on may be earlier than `to`.
struct lift {
    uint64_t from;
    uint64_t to;
};

typedef ARRAY(struct lift) lift_list;

struct host_clock {
    int64_t offset_ns;
    double drift; // per nanosecond since `pivot_ns`, which has the offset
    int64_t pivot_ns;
    lift_list lifts[MOST_LIFTS]; // one after the other; each is sorted
    size_t lift_count;
};

// It never goes back as `ns` goes on.
uint64_t host_clock_align(const struct host_clock *clock, uint64_t ns);
void host_clock_deinit(struct host_clock *clock);

// Makes the clocks of the trace's source, once its steps can be read.
void clocks_align(struct trace *trace);
// Fits offsets and drifts to the order of messages and barriers, starting from those that it has.
// True if offsets alone put everything in order.
bool clocks_fit(struct trace *trace);
