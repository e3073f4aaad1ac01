// Gives a native process's samples their Python frames.
#pragma once

#include <link.h>

#include "ledger/sample.h"

// Looks for the interpreter in the program, or in a library that has just been loaded.
void python_note_object(const struct dl_phdr_info *object);

// Writes a sample of the calling thread, with its frames if it has any. `*thread_state` is kept for
// the thread's next sample.
void python_write_sample(struct sample_ring *ring, struct sample *sample,
                         sample_copy_function *copy, uint64_t *thread_state);
