// Finds out what the PMU can count by counting a little work on this thread.
#pragma once

#include "sources/plan.h"

// What a count of a quantity or event comes to here: present if it works, and absent with the cause
// if not. The texts are the arena's.
MUST_USE struct error *probe_name(const struct catalog *catalog, struct cores *cores,
                                  const char *name, struct arena *arena, struct reading *reading);

// A hypervisor may let an event be opened and never count it.
struct reading reading_unless_stuck(struct reading reading);
