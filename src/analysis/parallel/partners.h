// Who can have kept whom waiting at one line.
//
// A rank waits only for those with whom it exchanges messages, or shares a collective's
// communicator. That another waited little says nothing, so each set of partners is judged apart.
#pragma once

#include "analysis/parallel/sites.h"

struct parallel;

typedef ARRAY(struct distribution) distribution_list;

// Divides a site's waits, by rank, among the sets of partners in which someone waits `least`
// seconds or more. A partner that does not call on this line has a wait of 0. The longest first.
distribution_list partners_divide(const struct parallel *parallel, const struct site *site,
                                  const struct distribution *waits, double least);
void distribution_list_deinit(distribution_list *list);
