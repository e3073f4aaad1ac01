#include "symbols/address_map.h"

#include "ledger/sample_ring.h"

void address_map_deinit(struct address_map *map)
{
    array_for_each (mapping, &map->mappings)
        free(mapping->record.path);
    array_deinit(&map->mappings);
    array_deinit(&map->current);
    array_deinit(&map->replaced);
}

static void add_range(code_range_list *list, struct code_range range, uint64_t start, uint64_t end)
{
    range.start = MAX_OF(range.start, start);
    range.end = MIN_OF(range.end, end);
    if (range.start < range.end)
        *array_push(list) = range;
}

void address_map_add(struct address_map *map, const struct reader_module *record)
{
    code_range_list ranges = {0};
    array_for_each (range, &map->current) {
        add_range(&ranges, *range, 0, record->start);
        range->replaced_ns = record->mapped_ns;
        add_range(&map->replaced, *range, record->start, record->end);
    }
    if (strcmp(record->path, SAMPLE_UNMAPPED_PATH) != 0) {
        struct code_range added = {.end = UINT64_MAX, .mapping = (uint32_t)map->mappings.count};
        add_range(&ranges, added, record->start, record->end);
        struct code_mapping *mapping = array_push(&map->mappings);
        mapping->record = *record;
        mapping->record.path = text_copy(record->path);
    }
    array_for_each (range, &map->current)
        add_range(&ranges, *range, record->end, UINT64_MAX);
    array_deinit(&map->current);
    map->current = ranges;
}

void address_map_forget_replaced(struct address_map *map)
{
    map->replaced.count = 0;
}

static const struct code_range *find_current(const struct address_map *map, uint64_t address)
{
    const struct code_range *ranges = map->current.items;
    size_t low = 0, high = map->current.count;
    if (!high || address < ranges[0].start || address >= ranges[high - 1].end)
        return NULL;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle;
        else
            high = middle;
    }
    return address < ranges[low].end ? &ranges[low] : NULL;
}

bool address_map_holds(const struct address_map *map, uint64_t address)
{
    return find_current(map, address) != NULL;
}

static const struct code_range *find(const struct address_map *map, uint64_t address,
                                     uint64_t time_ns)
{
    array_for_each (range, &map->replaced) {
        if (address >= range->start && address < range->end && time_ns < range->replaced_ns)
            return range;
    }
    return find_current(map, address);
}

struct code_mapping *address_map_find(const struct address_map *map, uint64_t address,
                                      uint64_t time_ns)
{
    const struct code_range *range = find(map, address, time_ns);
    return range ? &map->mappings.items[range->mapping] : NULL;
}
