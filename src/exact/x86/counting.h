// Writes the code that adds one to the counter of a fragment's edge. There are three ways, which
// differ in what they may overwrite. After each, the builder no longer has an uncounted pass.
#pragma once

#include "exact/x86/builder.h"

// Before an instruction that overwrites the flags.
void count_changing_flags(struct builder *builder, uint32_t counter);
void count_keeping_flags(struct builder *builder, uint32_t counter);
// Keeps the flags, where RCX is borrowed already.
void count_through_scratch(struct builder *builder, uint32_t counter);

// For a counter that the caller changes: lists it if it is tracked. Keeps the flags.
void count_prepare(struct builder *builder, uint32_t counter, enum recovery_kind kind);

static inline struct memory counter_memory(uint32_t counter)
{
    return in_context(CONTEXT_COUNTERS + counter * sizeof(uint64_t));
}
