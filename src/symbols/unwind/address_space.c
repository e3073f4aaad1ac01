#include "symbols/unwind/address_space.h"

void address_space_deinit(struct address_space *space)
{
    array_for_each (mapping, &space->mappings)
        free(mapping->record.path);
    array_deinit(&space->mappings);
    array_deinit(&space->current);
    array_deinit(&space->replaced);
}

static void add_range(code_range_list *list, struct code_range range, uint64_t start, uint64_t end)
{
    range.start = MAX_OF(range.start, start);
    range.end = MIN_OF(range.end, end);
    if (range.start < range.end)
        *array_push(list) = range;
}

void address_space_add(struct address_space *space, const struct reader_module *record)
{
    code_range_list ranges = {0};
    array_for_each (range, &space->current) {
        add_range(&ranges, *range, 0, record->start);
        range->replaced_ns = record->mapped_ns;
        add_range(&space->replaced, *range, record->start, record->end);
    }
    if (strcmp(record->path, SAMPLE_UNMAPPED_PATH) != 0) {
        struct code_range added = {.end = UINT64_MAX, .mapping = (uint32_t)space->mappings.count};
        add_range(&ranges, added, record->start, record->end);
        struct code_mapping *mapping = array_push(&space->mappings);
        mapping->record = *record;
        mapping->record.path = text_copy(record->path);
    }
    array_for_each (range, &space->current)
        add_range(&ranges, *range, record->end, UINT64_MAX);
    array_deinit(&space->current);
    space->current = ranges;
}

void address_space_forget_replaced(struct address_space *space)
{
    space->replaced.count = 0;
}

static const struct code_range *find_current(const struct address_space *space, uint64_t address)
{
    const struct code_range *ranges = space->current.items;
    size_t low = 0, high = space->current.count;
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

bool address_space_holds(const struct address_space *space, uint64_t address)
{
    return find_current(space, address) != NULL;
}

static const struct code_range *find(const struct address_space *space, uint64_t address,
                                     uint64_t time_ns)
{
    array_for_each (range, &space->replaced) {
        if (address >= range->start && address < range->end && time_ns < range->replaced_ns)
            return range;
    }
    return find_current(space, address);
}

uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    const struct code_range *range = find(space, address, time_ns);
    if (!range)
        return PC_UNKNOWN;
    struct code_mapping *mapping = &space->mappings.items[range->mapping];
    const struct reader_module *record = &mapping->record;
    if (!mapping->module)
        mapping->module = symbolizer_module(space->symbolizer, record->path, record->build_id,
                                            record->build_id_size, record->mapped_ns);
    // Generated code has no names, and its addresses would make the tree grow without end.
    bool generated = strcmp(record->path, "[generated]") == 0;
    uint64_t offset = generated ? 0 : address - record->start + record->file_offset;
    return pc_table_intern(space->pcs, mapping->module, offset);
}
