#include "collect/used_modules.h"

#include "ledger/reader/mappings.h"

void used_modules_deinit(struct used_modules *modules)
{
    map_deinit(&modules->numbers);
}

uint32_t used_modules_find(struct used_modules *modules, uint64_t address, uint64_t time_ns,
                           uint64_t *offset)
{
    const struct reader_mapping *mapping =
        ledger_reader_mapping_at(modules->reader, address, time_ns, MAPPING_TICK_SLACK_NS);
    if (!mapping)
        return LEDGER_NONE;
    bool added;
    uint64_t *number = map_insert(&modules->numbers, mapping->module, &added);
    if (added) {
        *number = modules->used->count;
        struct reader_module *copy = array_push(modules->used);
        *copy = modules->reader->modules.items[mapping->module];
        copy->path = text_copy(copy->path);
    }
    *offset = reader_mapping_offset(mapping, address);
    return (uint32_t)*number;
}
