// The simulation's hot accesses as JSON objects.
#pragma once

#include "render/values.h"

// For a loop's record, as a new reference.
json_t *record_accesses(const struct analysis *analysis, const access_list *accesses);
