#include "profile/placement.h"

#include "profile/cursor.h"
#include "profile/reader.h"
#include "profile/store.h"

static struct cell cell_if(bool known, uint64_t value)
{
    return known ? integer_cell((int64_t)value) : NO_CELL;
}

void profile_add_process_placement(struct profile_writer *writer,
                                   const struct profile_process_placement *placement)
{
    bool io = placement->has_io;
    INSERT(writer, "process_placement", integer_cell(placement->process),
           integer_cell(placement->partial), cell_if(true, placement->peak_bytes),
           cell_if(io, placement->read_bytes), cell_if(io, placement->written_bytes),
           cell_if(io, placement->storage_read_bytes),
           cell_if(io, placement->storage_written_bytes), text_cell(placement->cpu_nodes),
           text_cell(placement->memory_nodes), nonzero_cell((int64_t)placement->located_bytes),
           cell_if(placement->located_bytes, placement->remote_bytes));
}

void profile_add_thread_placement(struct profile_writer *writer,
                                  const struct profile_thread_placement *placement)
{
    INSERT(writer, "thread_placement", integer_cell(placement->thread),
           text_cell(placement->binding), text_cell(placement->seen_on),
           cell_if(placement->migrations >= 0, (uint64_t)placement->migrations),
           cell_if(true, placement->crowded_ns));
}

void read_process_placement(struct profile *profile, struct row *row)
{
    struct profile_process_placement *placement = array_push(&profile->process_placements);
    placement->process = row_id(row, profile->processes.count);
    placement->partial = row_flag(row);
    placement->peak_bytes = row_unsigned(row);
    placement->has_io = row_flag(row);
    placement->read_bytes = row_unsigned(row);
    placement->written_bytes = row_unsigned(row);
    placement->storage_read_bytes = row_unsigned(row);
    placement->storage_written_bytes = row_unsigned(row);
    placement->cpu_nodes = row_text_or(row, NULL);
    placement->memory_nodes = row_text_or(row, NULL);
    placement->located_bytes = row_unsigned(row);
    placement->remote_bytes = row_unsigned(row);
}

void read_thread_placement(struct profile *profile, struct row *row)
{
    struct profile_thread_placement *placement = array_push(&profile->thread_placements);
    placement->thread = row_id(row, profile->threads.count);
    placement->binding = row_text_or(row, NULL);
    placement->seen_on = row_text_or(row, NULL);
    placement->migrations = row_integer_or(row, -1);
    placement->crowded_ns = row_unsigned(row);
}
