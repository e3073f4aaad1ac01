// Answers libfathom's questions about the bursts; see ledger/burst_progress.h.
#pragma once

#include "exact/thread.h"

void progress_begin_thread(struct thread *thread);
// Ends a piece of the thread's totals, whose trace must have been replayed.
void progress_note(struct thread *thread);
// For the calling thread, from the dispatcher.
void progress_catch_up(struct thread *thread);

void progress_find_window(struct burst_window *window);
