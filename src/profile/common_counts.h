// Private to this folder.
#pragma once

#include "profile/reader.h"

// Adds the counts that the profile's `locations` hold to its `location_counts`.
void profile_spread_common_counts(struct profile *profile);
