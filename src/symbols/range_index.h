// Finds the innermost of many address ranges that holds an address. `{0}` is empty.
#pragma once

#include <stdint.h>

#include "base/array.h"

struct indexed_range {
    uint64_t start;
    uint64_t end;
    uint32_t value;
    uint32_t enclosing; // one more than the index of the range around this one, or 0
};

struct range_index {
    ARRAY(struct indexed_range) ranges;
};

void range_index_deinit(struct range_index *index);

// Of ranges with one start, the later counts as the inner. An empty range is ignored.
void range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint32_t value);
// Call it after the last addition and before the first search.
void range_index_sort(struct range_index *index);

// These give NULL if there is no such range.
const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address);
// The same, and lowers `*end` to an address up to which the answer stays what it is.
const struct indexed_range *range_index_find_until(const struct range_index *index,
                                                   uint64_t address, uint64_t *end);
const struct indexed_range *range_index_last_starting_by(const struct range_index *index,
                                                         uint64_t address);
const struct indexed_range *range_index_enclosing(const struct range_index *index,
                                                  const struct indexed_range *range);

// Where the first range after the address starts, or UINT64_MAX.
uint64_t range_index_next_start(const struct range_index *index, uint64_t address);
