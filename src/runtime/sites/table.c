#include "runtime/sites/table.h"

#include "runtime/monitor/monitor.h"

enum {
    FIRST_CAPACITY = 16
};

static bool grow(struct table *table)
{
    struct table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                           .count = table->count};
    larger.entries = monitor_allocate(larger.capacity * sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (uint32_t i = 0; i < table->capacity; i++) {
        if (table->entries[i].value)
            *table_probe(&larger, table->entries[i].key) = table->entries[i];
    }
    *table = larger;
    return true;
}

bool table_insert(struct table *table, struct table_key key, void *value)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    *table_probe(table, key) = (struct table_entry){key, value};
    table->count++;
    return true;
}
