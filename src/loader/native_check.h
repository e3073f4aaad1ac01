// Whether a program is unharmed by having the agent preloaded.
#pragma once

#include <stdbool.h>

#include "ledger/layout.h"

// If not, `*cause` says why. True also for a file that exec will refuse.
bool native_takes_agent(const char *program, enum ledger_note_kind *cause);
// Whether a library's name, or a list of them, has a sanitizer's runtime.
bool native_names_sanitizer(const char *libraries);
