// The ledger's records of what the simulation has seen of each access and branch. The caller holds
// the process lock.
#pragma once

#include "exact/code/superblocks.h"
#include "simulate/observed.h"
#include "simulate/trace.h"

// A description with room for its accesses, which lasts as long as the fragments do.
struct traced_block *records_create_block(struct position start, size_t access_count);

// As in struct model_visitor. NULL also if the ledger is full.
struct observed_access *records_of_access(const struct traced_block *block,
                                          const struct traced_access *access, uint64_t executions);
struct observed_branch *records_of_branch(const struct traced_block *block, uint64_t executions);

void records_forget_all(void);
