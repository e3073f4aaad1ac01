#include "symbols/address_map.h"

#include "ledger/reader/mappings.h"

enum {
    MOST_ADDED = 4096
};

static void forget_added(struct address_map *map)
{
    array_for_each (module, &map->added)
        free(module->record.path);
    map->added.count = map->current.count = map->replaced.count = 0;
}

void address_map_deinit(struct address_map *map)
{
    forget_added(map);
    array_deinit(&map->recorded);
    array_deinit(&map->added);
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
    struct code_range added = {.end = UINT64_MAX, .module = (uint32_t)map->added.count};
    add_range(&ranges, added, record->start, record->end);
    struct code_module *module = array_push(&map->added);
    module->record = *record;
    module->record.path = text_copy(record->path);
    array_for_each (range, &map->current)
        add_range(&ranges, *range, record->end, UINT64_MAX);
    array_deinit(&map->current);
    map->current = ranges;
}

void address_map_forget_replaced(struct address_map *map)
{
    map->replaced.count = 0;
    // Nothing says when added code has gone, so a long list is dropped. What is left is found
    // again.
    if (map->added.count > MOST_ADDED)
        forget_added(map);
}

static void keep_generated(const struct address_map *map, code_range_list *ranges)
{
    size_t kept = 0;
    array_for_each (range, ranges) {
        if (code_module_is_generated(&map->added.items[range->module]))
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

void address_map_forget_files(struct address_map *map)
{
    keep_generated(map, &map->current);
    keep_generated(map, &map->replaced);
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

bool address_map_holds(const struct address_map *map, uint64_t address, uint64_t time_ns)
{
    return ledger_reader_mapping_at(map->reader, address, time_ns, 0) || find_current(map, address);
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

struct code_module *address_map_find(struct address_map *map, uint64_t address, uint64_t time_ns,
                                     uint64_t *offset)
{
    const struct reader_mapping *mapping =
        ledger_reader_mapping_at(map->reader, address, time_ns, 0);
    if (mapping) {
        for (size_t i = map->recorded.count; i <= mapping->module; i++)
            array_push(&map->recorded)->record = map->reader->modules.items[i];
        *offset = reader_mapping_offset(mapping, address);
        return &map->recorded.items[mapping->module];
    }
    const struct code_range *range = find(map, address, time_ns);
    if (!range)
        return NULL;
    struct code_module *module = &map->added.items[range->module];
    *offset = address - module->record.start + module->record.file_offset;
    return module;
}
