// Turns the counters into the ledger's totals (ledger/flushed_totals.h), as the first part of a
// flush. The caller holds the process lock.
#pragma once

#include "exact/code/superblocks.h"
#include "exact/thread.h"

// Adds the counters of every slot that has been used. No thread may be in the code cache. Readers
// go on seeing the old totals until the header's `flush_step` changes. Goes native without room.
void totals_add_counters(void);
// The total of an instruction that has run, for totals_take_back.
struct ledger_instruction_total *totals_of_instruction(uint32_t number);
// Takes one execution by the thread out of the totals again.
void totals_take_back(struct thread *thread, struct ledger_instruction_total *total);

// What the thread's slot had counted at the last flush.
struct exact_counts totals_of_slot(const struct thread *thread);

// In the child of a fork, which inherits none.
void totals_forget_all(struct thread *thread);
