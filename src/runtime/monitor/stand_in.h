// Does the monitor's part where there is none: in a native process with no launcher, and in the
// child of a process that the translator has left. It records the modules and the threads that call
// the library, and takes no samples. All but stand_in_finish are called with the monitor's lock
// held.
#pragma once

#include "loader/monitor_call.h"

// Creates the ledger of the calling process, and describes it.
bool stand_in_start(const struct handoff *handoff, struct monitor_process *process);
// Likewise, for the child of the process that is described.
bool stand_in_start_child(struct monitor_process *process);
void stand_in_note(enum ledger_note_kind kind);

// The number of the calling thread's record, or LEDGER_NONE.
uint32_t stand_in_thread(void);
// Brings the records up to date, as the process ends.
void stand_in_finish(void);
