// The collector that a program starts for itself. The environment stands in for `run`'s options.
#pragma once

#include "catalog/tool_events.h"
#include "launch/launch.h"

// Chooses the events as an older tool did.
typedef void event_chooser(struct tool_events *events, const struct catalog *catalog);

// The options borrow from `events`.
void options_take_events(struct launch_options *options, struct tool_events *events);

// With a `chooser`, that tool's reports take the place of the profile. Returns the exit status.
int own_collector_serve(const char *pid, event_chooser *chooser);
// From FATHOM_SIMULATE and FATHOM_CACHES, for the commands and libraries that have no such options.
MUST_USE struct error *options_take_simulation(struct launch_options *options);
