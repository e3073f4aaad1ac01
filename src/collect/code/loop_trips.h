// How often each loop was entered and how many iterations it began, from the counts of the edges.
#pragma once

#include "collect/code/loop_nest.h"

// Fills in `entries` and `iterations`. The loops have their sources, and the graph its counts.
void loop_trips_count(struct loop_nest *nest);
