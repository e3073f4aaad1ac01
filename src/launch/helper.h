// A forked copy of the launcher, and the socket over which the two talk.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct helper {
    pid_t pid; // 0 in the helper itself
    int socket;
};

// Returns in both processes, each with its own end of the socket.
MUST_USE struct error *helper_fork(struct helper *helper);
