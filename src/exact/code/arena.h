// The code cache's memory. An arena lies near the code that it serves, so that an operand relative
// to the instruction pointer needs only a new displacement. Fragments fill it from the bottom; what
// seldom runs, and data, from the top.
#pragma once

#include "exact/process.h"

enum {
    ARENA_SIZE = 2 << 20,
    ARENA_STRETCH = 512,
};

struct arena {
    struct range range;
    uint8_t *hot;
    uint8_t *cold;
    uint8_t *ready_hot; // the pages between these two are yet to be asked for
    uint8_t *ready_cold;
    uint64_t *constants; // the next free one, if it is not at the start of a block
    const uint8_t *exit_thunk;
    struct fragment **fragments; // in order of address
    size_t fragment_count;
    bool has_stale_pages; // from before the last flush
    struct arena *next;
    // For each stretch of the hot part, the index of the first fragment that ends after its start.
    size_t stretch_count;
    uint32_t first_in_stretch[ARENA_SIZE / ARENA_STRETCH];
};

// These need the lock.

// An arena with `room` free bytes: if at all possible, one within reach of `address`.
struct arena *arena_near(uint64_t address, size_t room);
void *arena_allocate_cold(struct arena *arena, size_t size);
const uint64_t *arena_add_constant(struct arena *arena, uint64_t value);
void arena_add_fragment(struct arena *arena, struct fragment *fragment);
// For a flush.
void arena_empty_all(void);

// These are safe in a signal handler, and give NULL if there is none.
struct arena *arena_overlapping(struct range range);
const struct fragment *arena_fragment_at(const struct arena *arena, const uint8_t *code);
