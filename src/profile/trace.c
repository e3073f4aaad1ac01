#include "profile/trace.h"

#include "profile/lists.h"
#include "profile/status.h"

struct error *stored_trace_init(struct stored_trace *stored, const struct profile *profile)
{
    *stored = (struct stored_trace){.input = profile->input};
    if (!profile->input)
        return NULL;
    struct table_reader reader = profile_further_reader(profile, &stored->arena);
    TRY(table_read(&reader, PROFILE_TABLE_trace, &stored->traces));
    TRY(table_read(&reader, PROFILE_TABLE_trace_name, &stored->names));
    array_for_each (name, &stored->names)
        if (!name->site == !name->region)
            return table_damage(table_of(PROFILE_TABLE_trace_name));
    TRY(table_read(&reader, PROFILE_TABLE_trace_group, &stored->groups));
    return table_read(&reader, PROFILE_TABLE_trace_chunk, &stored->chunks);
}

void stored_trace_deinit(struct stored_trace *stored)
{
    array_deinit(&stored->traces);
    array_deinit(&stored->names);
    array_deinit(&stored->groups);
    array_deinit(&stored->chunks);
    arena_deinit(&stored->arena);
}

struct error *stored_trace_read(const struct stored_trace *stored,
                                const struct profile_trace_chunk *chunk, uint64_t offset,
                                void *bytes, size_t size)
{
    sqlite3_blob *blob = NULL;
    int status = sqlite3_blob_open(stored->input->database, "main", "trace_chunk", "data",
                                   chunk->row, 0, &blob);
    if (status == SQLITE_OK)
        status = sqlite3_blob_read(blob, bytes, (int)size, (int)offset);
    int number = status_error_number(stored->input->database, status);
    sqlite3_blob_close(blob);
    if (number)
        return error_from_errno(number, "cannot read the trace");
    return status == SQLITE_OK ? NULL
                               : error_create("the trace is damaged (%s)", sqlite3_errstr(status));
}
