// Gets adapters into a translated process. When the loader calls the initializer of a library that
// data/runtimes.txt lists, the thread first makes a detour that loads libfathom. What it executes
// on the way is taken out of its counts.
#pragma once

#include "exact/thread.h"

// For each executable mapping of a file. The caller holds the lock.
void adapters_note_mapping(uint64_t address, int fd, uint64_t file_offset, const char *path);
// For an indirect branch that has no translation yet, with the thread settled at its target. True
// if the thread goes elsewhere first. The caller holds the lock.
bool adapters_divert(struct thread *thread);
// Whether a thread is on a detour, and so has a copy of its counters put aside. Likewise.
bool adapters_are_loading(void);
