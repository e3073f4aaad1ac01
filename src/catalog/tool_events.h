// The events that the user of an older tool has chosen, by that tool's names.
#pragma once

#include <stdio.h>

#include "catalog/catalog.h"

// The set that adds nothing to a list of events.
#define TOOL_EVENTS_BARE_SET "times"

// A text that does not apply is empty.
struct tool_event {
    const char *name;
    const char *title;
    const char *counted; // the catalog's name for it, or an event of -e
    const char *why_not; // if there is none
};

// `{0}` is empty. The texts are the arena's or a catalog's.
struct tool_events {
    struct arena arena;
    const char *set;     // that the events are those of, or NULL
    bool is_default;     // the user has chosen none
    const char *domain;  // PerfSuite's, or NULL
    const char *problem; // why the user's choice was not followed, or NULL
    ARRAY(struct tool_event) list;
};

void tool_events_deinit(struct tool_events *events);

// Replaces the list.
MUST_USE struct error *tool_events_take_set(struct tool_events *events,
                                            const struct catalog *catalog, const char *name);
// Adds the definition of that name, in any letter case. If there is none, the event is not counted.
struct tool_event *tool_events_add(struct tool_events *events, const struct catalog *catalog,
                                   const char *name);
// Keeps the first error's message as the `problem`, and destroys the error. False if it is NULL.
bool tool_events_blame(struct tool_events *events, struct error *error);

// What to count beside the set, as for -e. The list is the arena's.
name_list tool_events_counted(struct tool_events *events);

// As one text, which is the arena's, and back.
const char *tool_events_pack(struct tool_events *events);
void tool_events_unpack(struct tool_events *events, const char *packed);

// Tells a measured process how to work out the events itself, in words that each end in a NUL: the
// number of events; for each its name and number of sums; for each sum its number of terms; for
// each term a weight and a counter's name. An event is the first sum whose counters all exist.
void tool_events_write_sums(const struct tool_events *events, const struct catalog *catalog,
                            FILE *out);
