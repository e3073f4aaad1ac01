// PerfSuite's choice of events: the XML list that PS_HWPC_CONFIG names, and PS_HWPC_DOMAIN.
#pragma once

#include "catalog/tool_events.h"

// What cannot be used becomes the `problem`, and the default events are taken.
void event_list_choose(struct tool_events *events, const struct catalog *catalog);
