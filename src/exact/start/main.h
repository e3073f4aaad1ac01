// Where _start goes.
#pragma once

#include "exact/arch.h"
#include "loader/monitor_call.h"

// From the kernel; `top` is the stack that it made.
_Noreturn void start_main(uint64_t *top);
// From libfathom, in a process that is running. Returns only if it cannot take over.
bool start_in_place(uint64_t key, struct takeover_request *request, const struct registers *caller);
