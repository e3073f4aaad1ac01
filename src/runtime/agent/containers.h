// Follows a native process into a container: opens the channel (ledger/channel.h) before the calls
// that lead there, and keeps the program from closing it.
#pragma once

#include <stdbool.h>

// Takes up the channel of the handoff, if it has one. Call it before the ledger is made.
void containers_adopt_channel(void);
// Closes the descriptor through which the agent was loaded. Call it once that is in the ledger.
void containers_finish_start(void);
// Call it before the first call with which the process may come to restrict its system calls.
void containers_prepare_sandbox(void);

// Whether the next image would be out of the collector's reach, and could not even say so.
bool containers_is_cut_off(bool has_same_loader);
