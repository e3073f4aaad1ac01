// Takes the place of libc's calls for memory, so that the agent's own does not make them fail.
#pragma once

void memory_calls_follow(void);
