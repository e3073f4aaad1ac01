#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    if (!key)
        return &map->entries[map->capacity];
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t index = (key * golden_ratio) >> (64 - __builtin_ctzl(map->capacity));
    while (map->entries[index].key && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    // Fresh pages from calloc would fault twice: when a probe reads them, and when it writes.
    map->entries = memory_resize(NULL, map->capacity + 1, sizeof *map->entries);
    explicit_bzero(map->entries, (map->capacity + 1) * sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].key)
            *probe(map, old.entries[i].key) = old.entries[i];
    }
    if (old.entries)
        map->entries[map->capacity] = old.entries[old.capacity];
    free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key);
    return entry->key ? &entry->value : NULL;
}

uint64_t *map_insert(struct map *map, uint64_t key, bool *added)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (added)
        *added = !entry->key;
    if (!entry->key) {
        entry->key = key ?: 1;
        map->count++;
    }
    return &entry->value;
}

// FNV-1a.
uint64_t map_key_of_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    while (*text)
        hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
    return hash;
}
