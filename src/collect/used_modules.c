#include "collect/used_modules.h"

void used_modules_deinit(struct used_modules *modules)
{
    address_map_deinit(&modules->addresses);
    map_deinit(&modules->numbers);
}

uint32_t used_modules_find(struct used_modules *modules, uint64_t address, uint64_t time_ns,
                           uint64_t *offset)
{
    if (!modules->addresses.mappings.count) {
        array_for_each (record, &modules->reader->modules)
            address_map_add(&modules->addresses, record);
    }
    const struct code_mapping *mapping = address_map_find(&modules->addresses, address, time_ns);
    if (!mapping)
        return LEDGER_NONE;
    bool added;
    uint64_t *number = map_insert(&modules->numbers, (uintptr_t)mapping, &added);
    if (added) {
        *number = modules->used->count;
        struct reader_module *copy = array_push(modules->used);
        *copy = mapping->record;
        copy->path = text_copy(mapping->record.path);
    }
    *offset = code_mapping_offset(mapping, address);
    return (uint32_t)*number;
}
