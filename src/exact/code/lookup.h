// The table through which indirect branches jump, by the low 16 bits of their target. All threads
// share it. An entry leads to the first landing with those bits, or to the dispatcher.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    LOOKUP_SLOTS = 1 << 16,
    LOOKUP_SIZE = LOOKUP_SLOTS * sizeof(uint64_t), // and its alignment
};

// NULL until it has been created.
extern uint64_t *lookup_table;

// False if there is no room.
bool lookup_create(void);

// The caller holds the lock.
void lookup_set(uint64_t target, uint64_t entry);
void lookup_forget_all(void);
