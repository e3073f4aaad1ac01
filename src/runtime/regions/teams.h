// Lets the regions of a thread, the leader, count the work that it hands to other threads.
//
// An adapter begins a team on the leader before it hands out any work, and ends it when all is
// done. Between the two, each worker joins the team before a piece of that work and leaves it
// afterwards. A team is NULL where there is nothing to count, as in a program that has no regions.
#pragma once

#include <stdbool.h>

#include "runtime/export.h"

struct region_team;

// Whether any thread has marked a region or read its counts.
bool regions_are_in_use(void) FOR_ADAPTERS(regions_are_in_use);

// The team counts for the regions that are open now, whatever the leader does with them later.
struct region_team *regions_team_begin(void) FOR_ADAPTERS(regions_team_begin);
// From here on, the leader's running totals hold what the workers have done.
void regions_team_end(struct region_team *team) FOR_ADAPTERS(regions_team_end);

// False, with nothing done, on the leader and on a thread that is in the team already.
bool regions_team_join(struct region_team *team) FOR_ADAPTERS(regions_team_join);
// Does nothing on a thread that is not in the team.
void regions_team_leave(struct region_team *team) FOR_ADAPTERS(regions_team_leave);
