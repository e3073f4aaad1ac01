// A figure and where it came from, or why there is none.
#pragma once

#include <stdbool.h>

#include "catalog/names.h"

// The older tools, and programs without the launcher, have no options.
#define REMEDY_SIMULATE_FULLY "use --simulate=full (FATHOM_SIMULATE=full without fathom run)"

// From the most certain to the least. The kernel's clocks come first, so that a rate is marked
// with the source of what was counted.
enum reading_source {
    READING_KERNEL,
    READING_EXACT,
    READING_HARDWARE,
    READING_SAMPLED,
    READING_SIMULATED,
};

// The texts are borrowed from whatever gave the reading, and last as long as it does.
struct reading {
    long double value; // holds every 64-bit count exactly
    enum reading_source source;
    bool estimate;      // scaled from a part of the run, or from an event that is only similar
    bool partial;       // covers only part of its process or run
    float error_bound;  // how far an estimate may be off; 0 if it is not, or that is not known
    const char *reason; // not NULL: the reading is absent, and the fields above mean nothing
    const char *remedy; // what would make it present, or NULL
};

static inline struct reading reading_of(long double value, enum reading_source source)
{
    return (struct reading){.value = value, .source = source};
}

static inline struct reading reading_absent(const char *reason, const char *remedy)
{
    return (struct reading){.reason = reason, .remedy = remedy};
}

static inline bool reading_is_present(struct reading reading)
{
    return !reading.reason;
}

// `value` with the less certain source of the two and either's marks, or the first of them
// that is absent.
struct reading reading_derive(long double value, struct reading a, struct reading b);
// The same reading, with texts that belong to the arena.
struct reading reading_kept(struct reading reading, struct arena *arena);

// "kernel", "exact", "hardware", "sampled" or "simulated".
const char *reading_source_name(enum reading_source source);
// `sources` has a bit for each. The caller deinits the list.
name_list reading_source_names(unsigned sources);
bool reading_source_parse(const char *name, enum reading_source *source);
