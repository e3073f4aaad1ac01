// The run, its hot functions and loops, and its regions, placed against the machine's roofs. Every
// rate is that of one busy core, and a figure that is unknown is NAN.
#pragma once

#include "analysis/code.h"

enum bound {
    BOUND_UNKNOWN,
    BOUND_COMPUTE,
    BOUND_CACHE,
    BOUND_MEMORY,
    BOUND_LATENCY, // it is near no roof
};

enum point_kind {
    POINT_RUN,
    POINT_FUNCTION,
    POINT_REGION,
    POINT_LOOP,
};

// Beyond L1, a cache's traffic is the lines that the level before it missed.
enum traffic_level {
    TRAFFIC_L1,
    TRAFFIC_L2,
    TRAFFIC_LAST_CACHE,
    TRAFFIC_MEMORY,
    TRAFFIC_LEVELS
};

struct level_traffic {
    struct reading bytes;
    const struct roof *roof; // or NULL
    double limit;            // the FLOP rate that its bandwidth allows
};

struct roofline_point {
    enum point_kind kind;
    bool is_placed_by_dram; // the controllers counted its bytes, or memory bounds it
    const char *name;
    const struct subject *subject;
    const struct code_row *code; // of a function or a loop, or else NULL
    double seconds;              // summed over threads
    struct reading flops;
    struct reading core_bytes; // loaded and stored
    struct reading dram_bytes;
    struct level_traffic levels[TRAFFIC_LEVELS];
    double flop_rate;
    double intensity; // FLOPs per byte of DRAM if it is placed by that, else of the core
    const char *precision;

    double peak;     // in that precision
    double own_peak; // with its own vector widths, share of FMAs and divisions
    enum bound bound;
    const struct roof *level; // whose bandwidth is the nearest roof above it, or NULL
    double limit;             // the FLOP rate of the roof that bounds it, or else of the nearest
    double next_limit;        // what would bound it if that roof did not
};

// A point is large and there may be a million regions, so it is worked out when it is wanted.
struct roofline_item {
    enum point_kind kind;
    const char *name;
    const struct subject *subject;
    double seconds;
};

struct roofline {
    const roof_list *roofs; // NULL if the profile has none
    double busy_cores;      // that share each roof of a host
    double machine_share;   // of the peak of all cores of all hosts, over the wall time
    // The run first, then the others by time. Code with next to no FLOPs has no point.
    ARRAY(struct roofline_item) points;
    struct roofline_point run; // if it is the first of those
};

// Fills in the analysis's `roofline`, once it has its code and memory.
void roofline_build(struct analysis *analysis);
void roofline_deinit(struct roofline *roofline);

// What one of the busy cores has of a roof.
double roofline_rate(const struct roofline *roofline, const struct roof *roof);
struct roofline_point roofline_point_of(const struct analysis *analysis,
                                        const struct roofline_item *item);
// NULL if the run has no point.
const struct roofline_point *roofline_of_run(const struct roofline *roofline);
// Why it has no points or no roofs, as an absent reading; else a present one.
struct reading roofline_lack(const struct analysis *analysis);
// As the roofs are named: "L1", "L2", "L3" or "memory".
const char *traffic_level_name(enum traffic_level level);
// "compute", "cache", "memory", "latency" or NULL.
const char *bound_name(enum bound bound);
