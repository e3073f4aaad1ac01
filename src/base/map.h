// A hash map from 64-bit keys to 64-bit values, usually indexes into an array. `{0}` is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value;
};

struct map {
    // A key of 0 marks an empty one, so that key has an extra one at the end.
    struct map_entry *entries;
    size_t count;
    size_t capacity;
};

void map_deinit(struct map *map);

// A key for a text. Two texts may share one, though hardly ever.
uint64_t map_key_of_text(const char *text);

// The value of `key`, or NULL. The address holds until the next insertion.
uint64_t *map_find(const struct map *map, uint64_t key);
// The value of `key`, which starts as 0 if it is new. `added` may be NULL.
uint64_t *map_insert(struct map *map, uint64_t key, bool *added);
