// What a run did over time, in a bounded number of stretches. When they run out, neighbours merge,
// so a run of any length keeps between half of them and all.
#pragma once

#include "base/array.h"
#include "isa/class.h"
#include "profile/writer.h"
#include "simulate/observed.h"

enum {
    SERIES_MOST_STRETCHES = 256,
    SERIES_MOST_PLACES = 64,   // that a stretch remembers for each kind of time
    SERIES_MOST_FUNCTIONS = 6, // that are written for them
    SERIES_COUNTED = 4,
    SERIES_QUANTITY_COUNT = SERIES_COUNTED + 1,
};

// "instructions", "flops", "vector_instructions" and "vector_elements", then "user_seconds".
extern const char *const series_quantities[SERIES_QUANTITY_COUNT];

enum series_time {
    SERIES_ON_CPU,
    SERIES_BLOCKED,
    SERIES_TIME_COUNT
};

// A place is any number that stands for a piece of code, such that those of one function are
// neighbours. 0 is unknown.
struct place_time {
    uint64_t place;
    double ns;
};

typedef ARRAY(struct place_time) place_time_list;

// What the simulation's counts of a stretch are worked out from, summed over threads.
struct series_bursts {
    struct observed_thread observed;
    struct exact_counts counts;
};

// Adds what `now` has more than `before`, if anything.
void series_bursts_add_gain(struct series_bursts *sum, const struct series_bursts *now,
                            const struct series_bursts *before);

struct series_stretch {
    uint64_t start_ns;
    uint64_t end_ns;
    double counts[SERIES_QUANTITY_COUNT];
    unsigned counted; // a bit for each
    place_time_list times[SERIES_TIME_COUNT];
    struct series_bursts bursts;
};

// Starts as {.end_ns = the start of the run}.
struct series {
    uint64_t end_ns;
    uint64_t width_ns; // a stretch grows until it is this long
    ARRAY(struct series_stretch) stretches;
    const char *sources[SERIES_QUANTITY_COUNT]; // NULL if it was never counted
    unsigned thinnings;
};

void series_deinit(struct series *series);

// Makes the series reach to `now_ns`. Call it before the first addition.
void series_extend(struct series *series, uint64_t now_ns);
// Adds what was counted in the time that the last series_extend added.
void series_add_count(struct series *series, size_t quantity, double value, const char *source);
void series_add_bursts(struct series *series, const struct series_bursts *gain);
// Adds one thread's time that ended at `end_ns`. A long wait is known only when it is over, and
// reaches back over many stretches.
void series_add_time(struct series *series, enum series_time kind, struct place_time time,
                     uint64_t end_ns);

// Sampled, and in bursts of simulation, where no sample is taken.
double series_cpu_ns(const struct series_stretch *stretch);

// Gives a row of the profile for a place that is not 0, or 0.
typedef profile_id place_namer(void *context, uint64_t place);

// `caller_of` gives a location, and is asked only about places of blocked time.
void series_write(const struct series *series, struct profile_writer *writer, profile_id host,
                  place_namer *function_of, place_namer *caller_of, void *context);
