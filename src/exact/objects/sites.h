// The call stacks from which the program allocates and maps memory, and how much each holds.
// The caller holds the process lock.
#pragma once

#include "cpython/own_line.h"
#include "exact/arch.h"
#include "ledger/data_objects.h"

enum {
    MOST_SITES = 8192
};

struct site {
    struct ledger_allocation_site facts;   // its `number` is its index in `sites`
    struct ledger_allocation_site *record; // NULL until an access has been seen to touch its data
    const struct python_line *script;      // or NULL
    uint64_t hash;
    uint64_t live_bytes;
    uint32_t heaviest;    // the largest weight of any block
    uint32_t blocks;      // that are being followed
    bool is_in_allocator; // an allocator is getting memory for its own use
    bool drops_next;      // see blocks.c
};

// Number 0 is none.
extern struct site *sites;

// That of the call which `frame` is about to return from. It stands for `weight` calls that each
// get `size` bytes. 0 if there is no room for it.
uint16_t sites_find(struct unwound_frame frame, uint64_t size, uint32_t weight);
// `bytes` is negative for memory that is given back.
void sites_account(struct site *site, int64_t bytes, uint64_t block_bytes);
// Gives the site a record in the ledger. False if there is no room.
bool sites_record(uint16_t number);
// In the child of a fork, which has a ledger of its own.
void sites_forget_records(void);
