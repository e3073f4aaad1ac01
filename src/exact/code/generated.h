// Records generated code, and what its compiler says of it, as ledger/generated_code.h describes.
// The caller holds the process lock.
#pragma once

#include "exact/code/superblocks.h"

// For a new superblock, before it gets its own record. Sets its `piece` and `module_offset`.
void generated_add_piece(struct superblock *superblock);
// Whether a compiler in this process has been seen to name its code.
bool generated_has_names(void);
// In a flush: decides whether the superblock's instructions keep totals of their own, and if not,
// sets its `module_offset` to 0. `executions` is their sum since the last flush.
void generated_choose_to_keep(struct superblock *superblock, uint64_t executions);
// In the child of a fork, whose ledger has no kept pieces.
void generated_forget_kept(void);
