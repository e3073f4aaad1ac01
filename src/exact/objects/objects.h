// Tells which of the program's data objects lies at an address, for the simulation: a block of the
// heap, a static variable, a mapping or a stack.
#pragma once

#include "exact/thread.h"
#include "simulate/sightings.h"

// The name is a union ledger_name.
struct sighted_object objects_at(uint64_t address);

// The first thread's stack was mapped by no call of the program's.
void objects_begin_thread(struct thread *thread);
// Notes what a system call on memory has done, and passes its result on.
long objects_follow(struct thread *thread, const struct syscall *call, long result);
