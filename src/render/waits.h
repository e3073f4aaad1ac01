// What a trace holds, and the waiting in it.
#pragma once

#include "render/records.h"

// Null if the run was not traced.
json_t *record_trace(const struct analysis *analysis);
