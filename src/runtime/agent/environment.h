// Gives the program the environment of a bare run.
#pragma once

#include "loader/handoff.h"

// Removes the two entries that asked for the agent. False if they are not there.
bool environment_take_handoff(char **envp, struct handoff *handoff);
