// A compiler may make several loops of one in the source: a vector body, its remainder, a scalar
// version for arrays that overlap. One entry of the source's loop can pass through some of them.
#pragma once

#include "collect/code/loop_nest.h"

// Makes one loop of a nest that came from one statement. Each way back begins an iteration.
void loop_versions_join_split(struct loop_nest *nest);

// Fills in `source_entries`, so that those of one source loop add up to how often it was entered.
// The loops have their sources and their own entries.
void loop_versions_count_entries(struct loop_nest *nest);
