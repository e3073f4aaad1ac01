#include "profile/regions.h"

#include "profile/store.h"

profile_id profile_intern_region(struct profile_writer *writer, const struct profile_region *region)
{
    return INTERN(
        writer, "region(label, number, caller, file, line, end_line)", text_cell(region->label),
        region->has_number ? integer_cell(region->number) : NO_CELL, text_cell(region->caller),
        nonzero_cell(region->file), nonzero_cell(region->line), nonzero_cell(region->end_line));
}

void profile_add_region_time(struct profile_writer *writer, const struct profile_region_time *time)
{
    INSERT(writer, "region_time", integer_cell(time->region), integer_cell(time->thread),
           unsigned_cell(time->calls), unsigned_cell(time->wall_ns),
           unsigned_cell(time->exclusive_ns), unsigned_cell(time->recursive_ns),
           time->has_cpu ? unsigned_cell(time->cpu_ns) : NO_CELL, unsigned_cell(time->min_ns),
           unsigned_cell(time->max_ns), real_cell(time->squared_ns), real_cell(time->pair_ns),
           unsigned_cell(time->overhead_ns), unsigned_cell(time->left_open));
}
