// What a run was asked to trace.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define TRACE_DEFAULT_LIMIT (UINT64_C(1) << 30)
#define TRACE_LEAST_LIMIT (UINT64_C(64) << 10)

struct trace_request {
    uint64_t limit; // of bytes on each node; 0 if the run is not traced
    uint32_t starts_paused;
    ARRAY(char *) patterns; // each begins with '+' (only) or '-' (skip)
};

// From a size such as 500M or 1.5GiB.
bool trace_limit_parse(const char *text, uint64_t *limit);

void trace_request_copy(struct trace_request *copy, const struct trace_request *request);
void trace_request_deinit(struct trace_request *request);
