// Divides the simulated counts of one access among the objects that it was seen to touch.
#pragma once

#include "collect/simulation/estimates.h"
#include "ledger/data_objects.h"

// `records` are all those of the access. `parts` gets a sum for each, and then one more for the
// data that is unknown; that of a record for unknown data is empty.
void shares_divide(const struct access_estimate *access, const struct ledger_sightings *records,
                   size_t count, struct simulated_sum *parts);
