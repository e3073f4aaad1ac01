#include "simulate/sightings.h"

void sighting_pool_init(struct sighting_pool *pool, uint32_t capacity, struct carver *carver)
{
    pool->entries = carve(carver, capacity + 1, sizeof *pool->entries);
    pool->capacity = capacity;
}

void sighting_pool_add(struct sighting_pool *pool, uint32_t *list, struct sighted_object object,
                       enum sighting_kind kind)
{
    uint32_t number = *list;
    while (number && pool->entries[number].object != object.name)
        number = pool->entries[number].next;
    if (!object.weight || (!number && pool->count == pool->capacity))
        return;
    if (!number) {
        number = ++pool->count;
        pool->entries[number] = (struct sighting_entry){.object = object.name, .next = *list};
        *list = number;
    }
    pool->entries[number].sightings.seen[kind]++;
    pool->entries[number].sightings.implied[kind] += object.weight - 1;
}
