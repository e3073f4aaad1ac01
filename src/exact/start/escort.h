// The end of an escort (loader/starters.h).
#pragma once

#include "exact/start/initial_stack.h"

// Starts the program with the agent. `fd` is its ELF file, or its interpreter's if it is a script.
// Returns only on failure.
void escort_hand_back(const struct initial_stack *stack, int fd);
