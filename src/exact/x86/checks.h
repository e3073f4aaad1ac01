// On a hot path, an indirect branch or a return must check that it goes where the path does. In its
// own place that takes five to eight instructions, since the flags may be live (branch.c). Often
// there is a cheaper way:
//
// - A return needs no check if its call is on the path, and nothing between them can have changed
//   the word on the stack.
// - A return, or a branch through a fixed address such as a PLT's, can be checked early, by a `cmp`
//   just before the last instruction that overwrites the flags. This needs the instructions between
//   to leave the word alone. For a fixed address they must not read memory either, since another
//   thread may write it, and x86 keeps loads in order.
//
// An early check is not expected to fail. If it does, the thread leaves the path there.
#pragma once

#include "exact/x86/builder.h"

struct early_check {
    const struct early_check *next;
    uint32_t before; // the number of the instruction that overwrites the flags
    bool is_on_stack;
    int64_t place; // the word's address, or its distance from the stack pointer
    uint64_t expected;
};

// Writes the checks that go before the builder's instruction. The code changes the flags.
void checks_write(struct builder *builder);
