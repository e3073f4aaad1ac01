// Translates instructions that do not branch.
#pragma once

#include "exact/x86/builder.h"

// Copies the builder's instruction and advances. `before` is the state in which it starts.
void copy_instruction(struct builder *builder, enum recovery_kind before);

// Copies up to `most` instructions, for as long as they need no change at all. Much of a program's
// start-up goes here.
void copy_unchanged(struct builder *builder, unsigned most);

// The address that the instruction's RIP-relative operand names.
uint64_t copy_operand_address(struct position position);

// Leaves the fragment unless memory still holds the next `size` bytes of a volatile superblock.
void copy_guard(struct builder *builder, size_t size);
