// A range of addresses, from `start` up to but not including `end`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
    return address - range.start < range.end - range.start;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
    return a.start < b.end && b.start < a.end;
}
