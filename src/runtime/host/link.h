// Reaches the host. Only this folder needs it.
#pragma once

#include "loader/host_call.h"

// The answer is left alone if there is no host, or if it has left the process.
void link_ask(enum host_request request, void *answer);
