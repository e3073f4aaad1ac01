#include "symbols/unwind/address_space.h"

uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    struct code_mapping *mapping = address_map_find(&space->map, address, time_ns);
    if (!mapping)
        return PC_UNKNOWN;
    const struct reader_module *record = &mapping->record;
    if (!mapping->module)
        mapping->module = symbolizer_module(space->symbolizer, record->path, record->build_id,
                                            record->build_id_size, record->mapped_ns);
    // Generated code has no names, and its addresses would make the tree grow without end.
    bool generated = strcmp(record->path, "[generated]") == 0;
    return pc_table_intern(space->pcs, mapping->module,
                           generated ? 0 : code_mapping_offset(mapping, address));
}
