// What the adapters of libhpm and PerfSuite share: their events, and their requests to the helper
// that knows the tool's files (older/helper.h).
#pragma once

#include "adapters/older/entry.h"
#include "base/raw_text.h"
#include "runtime/regions/regions.h"

enum {
    TOOL_MOST_COUNTERS = 128, // they are read onto the stack
    TOOL_MOST_WORDS = 8,
};

struct tool_term {
    size_t counter; // in `counters`
    int64_t weight;
};

struct tool_event {
    const char *name;
    const struct tool_term *terms;
    size_t term_count; // 0: it is not counted
};

struct tool {
    const char *name;
    const char *variables[TOOL_MOST_WORDS]; // those that the helper reads

    bool is_open;
    bool is_measured;
    bool is_misconfigured;
    bool is_direct;     // each event is the counter in its place
    const char *choice; // of events, as the helper wants it back
    struct tool_event *events;
    size_t event_count;
    size_t counter_count;
    int counters[TOOL_MOST_COUNTERS];
};

// The first call starts the collector if there is none, and chooses the events. False if this
// process is not measured.
bool tool_open(struct tool *tool);

// From the values of `counters`, those of the first `count` events.
void tool_combine(const struct tool *tool, const int64_t *counts, long long *values, size_t count);

// Has reports written, and waits. `words` are NAME=VALUE, and end with NULL.
bool tool_report(const struct tool *tool, const char *const *words);

// These write NAME=VALUE into `word`, and return its bytes.
const char *tool_word_of_number(struct raw_text *word, const char *name, int64_t number);
const char *tool_word_of_text(struct raw_text *word, const char *name, struct given_text text);

static inline void tool_misuse(const char *problem, const struct region_place *place)
{
    regions_misuse(problem, NULL, 0, place);
}
