// The landings that share a slot of a lookup table form a chain, and each one that a branch has to
// pass costs about as much as the look-up itself. So busy landings come first. Among the others the
// newest does, since what has run only at start-up should not delay what runs later. The caller
// holds the process lock.
#pragma once

#include "exact/code/fragment.h"

enum {
    LANDINGS_BUSY_PASSES = 1000
};

// For each new fragment that has a landing.
void landings_note(struct fragment *fragment);
// These do nothing if the landing is NULL, or is in that state already.
void landings_enable(struct landing *landing);
void landings_disable(struct landing *landing);
// For any counter that has reached LANDINGS_BUSY_PASSES. True if that was news of a landing.
bool landings_note_busy(uint32_t counter);

// Where an indirect branch with this lookup_key should start its search.
uint64_t landings_first(uint64_t key);
// For a flush.
void landings_forget_all(void);
