// Private to this folder.
#pragma once

#include "profile/reader.h"

// Moves the profile's `common_counts` to its `location_counts`, so that callers find all there.
void profile_spread_common_counts(struct profile *profile);
