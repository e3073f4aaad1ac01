// The analyses of a parallel run as JSON objects. docs/load-balance.md lists the keys.
#pragma once

#include "render/records.h"

// A new reference; null if no rank sent anything to another.
json_t *record_matrix(const struct analysis *analysis);
