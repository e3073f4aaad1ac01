// Reaches the monitor. Only this folder needs it.
#pragma once

#include "loader/monitor_call.h"

// The answer is left alone if there is no monitor, or if it has left the process.
void link_ask(enum monitor_request request, void *answer);
