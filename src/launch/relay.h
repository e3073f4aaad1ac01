// Makes the launcher look like the program to whoever signals it or waits for it.
#pragma once

#include <sys/resource.h>

#include "launch/program.h"
#include "launch/sentinel.h"

// Blocks all signals, to take them one by one. The helpers inherit the mask and never see any.
void relay_take_over_signals(struct inheritance *inheritance);

// Passes signals on, and stops whenever the program does, until the program ends. Gives its wait
// status. All signals must be blocked.
int relay_until_end(pid_t program, const struct helper *sentinel, struct rusage *usage);

// Exits, or dies by a signal, as `wait_status` says.
_Noreturn void relay_end_like(int wait_status);
