// libhpm's settings: its variables, and the files HPM_flags.env and libHPMevents in the current
// folder.
#pragma once

#include "catalog/tool_events.h"

#define HPM_DEFAULT_SET "1"

// The variable's value from HPM_flags.env or else the environment, or NULL. It is the arena's.
const char *hpm_setting(const char *name, struct arena *arena);

// The event file wins over the variables. What cannot be used becomes the `problem`, and the next
// in line is taken.
void hpm_events_choose(struct tool_events *events, const struct catalog *catalog);
