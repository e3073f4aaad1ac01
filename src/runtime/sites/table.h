// A hash table from three words to a pointer, in the monitor's memory. Zeros are an empty one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/hash.h"

struct table_key {
    uint64_t first;
    uint64_t second;
    uint64_t third;
};

struct table_entry {
    struct table_key key;
    void *value; // NULL in a free entry
};

struct table {
    struct table_entry *entries;
    uint32_t capacity;
    uint32_t count;
};

#define TABLE_KEY(a, b, c) ((struct table_key){(uint64_t)(a), (uint64_t)(b), (uint64_t)(c)})

static inline struct table_entry *table_probe(const struct table *table, struct table_key key)
{
    for (uint64_t at = hash_mix(key.first + (key.second << 7), key.third << 19);; at++) {
        struct table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if ((entry->key.first == key.first && entry->key.second == key.second &&
             entry->key.third == key.third) ||
            !entry->value)
            return entry;
    }
}

static inline void *table_find(const struct table *table, struct table_key key)
{
    return table->count ? table_probe(table, key)->value : NULL;
}

// The key must be new, and the monitor's lock held. False if there is no memory.
bool table_insert(struct table *table, struct table_key key, void *value);
