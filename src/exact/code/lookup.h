// The tables through which indirect branches jump, by the low 16 bits of their target. All threads
// share one for each variant of the code. An entry leads to the first landing with those bits, or
// to the dispatcher.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "exact/simulation/state.h"

enum {
    LOOKUP_SLOTS = 1 << 16,
    LOOKUP_SIZE = LOOKUP_SLOTS * sizeof(uint64_t), // and its alignment
};

// Each table's address in units of an entry, or 0 until it has been created.
extern uint64_t lookup_origins[VARIANT_COUNT];

// False if there is no room.
bool lookup_create(enum variant variant);

// Names a slot among those of all tables.
static inline uint64_t lookup_key(enum variant variant, uint64_t target)
{
    return (uint64_t)variant * LOOKUP_SLOTS + target % LOOKUP_SLOTS;
}

// The caller holds the lock.
void lookup_set(uint64_t key, uint64_t entry);
void lookup_forget_all(void);
