// What each counter stands for. Every thread has its own value of each. The caller holds the lock.
#pragma once

#include "exact/thread.h"

// The number of an instruction class in the ledger.
uint16_t counters_class_number(const struct instruction_class *class);
const struct instruction_class *counters_class(uint16_t number);

// A new counter. Goes native if there is no room.
uint32_t counters_add(enum ledger_counter_kind kind, uint32_t from, uint32_t to, uint16_t weight);
uint32_t counters_in_use(void);
const struct ledger_counter *counters_record(uint32_t number);
// For a flush.
void counters_forget_all(void);
// The one counter of an instruction's run-time units, in fragments that are tracked or in the
// others.
uint32_t counters_of_units(uint32_t instruction, bool tracked);
// These add units, or passes over an edge, that translated code has not counted. They do nothing if
// there is no room for a counter.
void counters_adjust_units(struct thread *thread, uint32_t instruction, int64_t amount);
void counters_adjust(struct thread *thread, uint32_t from, uint32_t to, int64_t amount);

// Adds what all the counters of the thread's slot stand for.
void counters_add_up(struct thread *thread, struct exact_counts *totals);
// The same for a slot that is added up again and again. It spends memory to save time.
void counters_add_up_again(struct thread *thread, struct exact_counts *totals);
// What one step of the counter stands for. It lasts until the next flush.
const struct counter_recipe *counters_make_recipe(uint32_t counter);
