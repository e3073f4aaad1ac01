// The one check of whether a program can be measured from inside without harm.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "ledger/layout.h"

enum monitor_kind {
    MONITOR_TRANSLATOR,
    MONITOR_AGENT,
};

// `fd` is the open file that exec would load, and `status` its stat. If it cannot be measured,
// `*obstacle` says why. It needs little stack for the agent, which may call it in a signal handler.
bool is_measurable(int fd, const struct stat *status, enum monitor_kind monitor,
                   enum ledger_note_kind *obstacle);

// Whether a debugger or tracer is attached to the calling thread. It would see our signals and
// system calls, and its breakpoints would miss translated code.
bool is_traced(void);
