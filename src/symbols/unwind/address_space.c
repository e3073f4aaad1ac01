#include "symbols/unwind/address_space.h"

static uint32_t find_pc(struct address_space *space, uint64_t address, bool is_return,
                        uint64_t time_ns)
{
    uint64_t offset;
    struct code_module *code = address_map_find(&space->map, address - is_return, time_ns, &offset);
    if (!code)
        return PC_UNKNOWN;
    if (code_module_is_generated(code))
        return generated_code_pc(space->generated, &space->map, space->pcs, address, is_return,
                                 time_ns);
    const struct reader_module *record = &code->record;
    if (!code->module)
        code->module = symbolizer_module_in(
            space->symbolizer, space->map.reader ? space->map.reader->outside.container : NULL,
            record->path, record->build_id, record->build_id_size, record->mapped_ns);
    return pc_table_intern(space->pcs, code->module, offset);
}

uint32_t address_space_pc(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    return find_pc(space, address, false, time_ns);
}

uint32_t address_space_caller(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    return find_pc(space, address, true, time_ns);
}

bool address_space_is_generated(struct address_space *space, uint64_t address, uint64_t time_ns)
{
    uint64_t offset;
    const struct code_module *code = address_map_find(&space->map, address, time_ns, &offset);
    return code && code_module_is_generated(code);
}
