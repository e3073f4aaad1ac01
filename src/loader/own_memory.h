// The memory that fathom takes inside the measured process, other than the ledger.
//
// It is listed, so that it can be told from the program's and given back, and it is never locked,
// even after the program's mlockall(MCL_FUTURE). The translator, the agent and libfathom each have
// a list. All calls work from any thread, without a lock. Sizes are rounded up to whole pages.
#pragma once

#include <stddef.h>

#include "base/address_range.h"

struct own_memory_list;

// Like an anonymous, private mmap. `flags` may have MAP_FIXED_NOREPLACE, MAP_NORESERVE and
// MAP_STACK.
long own_memory_map(uint64_t hint, size_t size, int protection, int flags);
// The same without access, and not listed: room that the caller fills, or adopts.
long own_memory_reserve(uint64_t hint, size_t size, int flags);
// Lists and unlocks memory that was mapped some other way. own_memory_unmap_all leaves it alone.
void own_memory_adopt(struct range range);
// Adopts the program or library that this code is linked into.
void own_memory_adopt_self(void);
// These two take a range that was mapped or adopted as one. The second leaves it mapped.
void own_memory_unmap(const void *address, size_t size);
void own_memory_forget(const void *address);

void own_memory_unmap_all(void);

// libfathom gives its list to its monitor, whose answers then cover both.
const struct own_memory_list *own_memory_list(void);
void own_memory_include(const struct own_memory_list *other);

// The lowest listed part of `range`; empty, and at the end of `range`, if it has none.
struct range own_memory_first_in(struct range range);
