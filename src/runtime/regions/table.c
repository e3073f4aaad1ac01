#include "runtime/regions/table.h"

enum {
    FIRST_CAPACITY = 16,
    // Sparse, since each collision is a mispredicted branch.
    SLOTS_PER_ITEM = 4,
};

static void put(struct table_slots *slots, struct table_slot new)
{
    size_t i = new.hash & slots->mask;
    while (slots->of[i].item)
        i = (i + 1) & slots->mask;
    slots->used++;
    slots->of[i].hash = new.hash;
    __atomic_store_n(&slots->of[i].item, new.item, __ATOMIC_RELEASE);
}

// The old slots stay, for those who are still looking at them.
static bool grow(struct table *table, void *(*allocate)(size_t size))
{
    const struct table_slots *old = table->slots;
    size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
    struct table_slots *slots = allocate(sizeof *slots + capacity * sizeof *slots->of);
    if (!slots)
        return false;
    slots->mask = capacity - 1;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->of[i].item)
            put(slots, old->of[i]);
    }
    __atomic_store_n(&table->slots, slots, __ATOMIC_RELEASE);
    return true;
}

bool table_add(struct table *table, uint64_t hash, void *item, void *(*allocate)(size_t size))
{
    bool full = !table->slots || table->slots->used * SLOTS_PER_ITEM > table->slots->mask;
    if (full && !grow(table, allocate))
        return false;
    put(table->slots, (struct table_slot){hash, item});
    return true;
}

void table_clear(struct table *table)
{
    struct table_slots *slots = table->slots;
    if (!slots)
        return;
    for (size_t i = 0; i <= slots->mask; i++)
        slots->of[i].item = NULL;
    slots->used = 0;
}
