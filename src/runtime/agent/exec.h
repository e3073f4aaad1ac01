// Takes the agent along into the programs that this one starts.
#pragma once

#include <stdbool.h>

// False if the system does not let libc be patched.
bool exec_follow(void);
