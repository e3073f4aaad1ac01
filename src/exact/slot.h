// A thread's part of the ledger: its sample ring, its packed counters and its array of counters.
// They are one mapping, which follows the thread's context, and ends in the array. The addresses
// after it are left free, so that it can grow with the code. The caller holds the lock.
#pragma once

#include "exact/thread.h"

// The most counters that the slots can ever have, and how many they have room for now.
extern uint32_t slots_counter_limit;
extern uint32_t slots_counter_capacity;

// How many addresses after its context a new slot needs to be free.
uint64_t slot_span(void);
// Maps a new slot over the `span` bytes that are reserved for it. False if there is no room.
bool slot_create(struct thread *thread, uint64_t span);
void slot_unmap(struct thread *thread);
// In the child of a fork, whose ledger has no slots.
void slots_restart(void);
// False if the slots cannot have `count` counters.
bool slots_make_room(uint32_t count);

// These are for the calling thread, or one that is stopped or in a system call.

typedef void counter_visitor(void *context, uint32_t number, uint64_t value);
// Visits the counters that are not zero. A number may come twice, and its values then add up.
void slot_visit_counters(struct thread *thread, counter_visitor *visit, void *context);
// Visits only those that have reached `least` and are in memory, which is much quicker.
void slot_visit_large_counters(struct thread *thread, uint64_t least, counter_visitor *visit,
                               void *context);
void slot_clear_counters(struct thread *thread);
// Frees the pages of the array, if that saves much. See ledger/packed_counters.h.
void slot_pack_counters(struct thread *thread);
