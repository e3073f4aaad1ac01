// Keeps what is slow to measure, the peaks and the background, for each kind of machine. Nodes that
// are alike and share a home share it too. Texts that are read belong to the arena, and a file that
// is missing or damaged gives an empty list.
#pragma once

#include "base/machine_figures.h"
#include "sources/memory/controllers.h"

// Those measured on `cores`, or with 0 on the most cores.
void machine_cache_read_roofs(unsigned cores, struct arena *arena, roof_list *roofs);
MUST_USE struct error *machine_cache_write_roofs(const roof_list *roofs);

void machine_cache_read_background(const struct controllers *controllers, background *points);
MUST_USE struct error *machine_cache_write_background(const struct controllers *controllers,
                                                      const background *points);
