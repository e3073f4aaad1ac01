// A hash table that only grows. Finding needs no lock, even while another thread adds.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slots {
    size_t mask;
    size_t used;
    struct table_slot {
        uint64_t hash;
        void *item;
    } of[];
};

// `{0}` is empty.
struct table {
    struct table_slots *slots;
};

// The first item with this hash that `is_wanted` accepts, or NULL.
static inline __attribute__((always_inline)) void *
table_find(const struct table *table, uint64_t hash,
           bool (*is_wanted)(const void *item, const void *key), const void *key)
{
    const struct table_slots *slots = __atomic_load_n(&table->slots, __ATOMIC_ACQUIRE);
    if (!slots)
        return NULL;
    for (size_t i = hash;; i++) {
        const struct table_slot *slot = &slots->of[i & slots->mask];
        void *item = __atomic_load_n(&slot->item, __ATOMIC_ACQUIRE);
        if (!item || (slot->hash == hash && is_wanted(item, key)))
            return item;
    }
}

// Needs monitor_lock. False if memory has run out.
bool table_add(struct table *table, uint64_t hash, void *item, void *(*allocate)(size_t size));
// It keeps its memory. Nobody may be finding.
void table_clear(struct table *table);
