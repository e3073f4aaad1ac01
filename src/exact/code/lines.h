// Finds superblocks by address: each line of the address space lists the superblocks that have
// bytes in it, newest first. The caller holds the process lock.
#pragma once

#include "exact/process.h"

enum {
    LINE = 128
};

struct presence {
    struct presence *next;
    struct superblock *superblock;
    // Its place, from the line's start. That spares a search a cache miss for each superblock.
    int32_t start;
    int32_t end;
};

static inline bool presence_holds(const struct presence *presence, uint64_t address)
{
    int32_t offset = (int32_t)(address % LINE);
    return presence->start <= offset && offset < presence->end;
}

struct presence *lines_at(uint64_t address);
void lines_add(struct superblock *superblock, struct range range);
void lines_remove(const struct superblock *superblock, struct range range);
// The start of the first line in `range` that has a superblock, or the end of `range`.
uint64_t lines_first_used(struct range range);
// For a flush.
void lines_forget_all(void);
