#include "symbols/unwind/address_space.h"

uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    uint64_t offset;
    struct code_module *code = address_map_find(&space->map, address, time_ns, &offset);
    if (!code)
        return PC_UNKNOWN;
    const struct reader_module *record = &code->record;
    if (!code->module)
        code->module = symbolizer_module(space->symbolizer, record->path, record->build_id,
                                         record->build_id_size, record->mapped_ns);
    // Generated code has no names, and its addresses would make the tree grow without end.
    return pc_table_intern(space->pcs, code->module, code_module_is_generated(code) ? 0 : offset);
}
