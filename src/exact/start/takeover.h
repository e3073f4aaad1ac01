// Takes over a process that is running natively, at a call from libfathom.
#pragma once

#include "exact/arch.h"
#include "loader/monitor_call.h"

// Returns only on failure, with the process as it was. The caller's stack has its return address.
void takeover_try(struct takeover_request *request, const struct registers *caller);
