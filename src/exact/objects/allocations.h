// Follows the program's calls of `malloc` and its kin, without changing what they do or count.
//
// The translation of such a function starts by counting down, in a counter of the thread's for the
// size's class. When that runs out, the call is caught: its stack is walked, and the translation of
// its return address reports the result. Rare calls are all caught. As a class gets busier, ever
// fewer of its calls are, and each stands for those before it. The translation of `free` looks in a
// filter, and reports only the blocks that may have been caught.
#pragma once

#include "exact/objects/allocators.h"
#include "exact/objects/blocks.h"
#include "exact/thread.h"

extern struct block_list heap_blocks;

// For translating, with the process lock held: what must be reported at `address`.
enum allocator_kind allocations_function_at(uint64_t address);
bool allocations_return_to(uint64_t address);

// Translated code has come to one of those places. These take the lock.
void allocations_catch_call(struct thread *thread, enum allocator_kind kind);
void allocations_catch_return(struct thread *thread, uint64_t address);
void allocations_catch_free(struct thread *thread);

// Whether the thread is inside a call that has been caught.
bool allocations_is_inside(const struct thread *thread);
// At a tick of the thread's timer: ends its countdowns, so that none outlasts a busy phase.
void allocations_tick(struct thread *thread);
