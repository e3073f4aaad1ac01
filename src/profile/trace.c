#include "profile/trace.h"

#include "base/cleanup.h"
#include "profile/cursor.h"
#include "profile/open.h"
#include "profile/status.h"
#include "profile/store.h"

profile_id profile_add_trace(struct profile_writer *writer, const struct profile_trace *trace)
{
    return INSERT(writer, "trace(process, origin_ticks, origin_ns, ns_per_tick, end_ns)",
                  nonzero_cell(trace->process), unsigned_cell(trace->origin_ticks),
                  unsigned_cell(trace->origin_ns), real_cell(trace->ns_per_tick),
                  nonzero_cell((int64_t)trace->end_ns));
}

void profile_add_trace_name(struct profile_writer *writer, const struct profile_trace_name *name)
{
    INSERT(writer, "trace_name", integer_cell(name->trace), integer_cell(name->number),
           integer_cell(name->thread), nonzero_cell(name->site), nonzero_cell(name->region),
           nonzero_cell(name->communicator), nonzero_cell((int64_t)name->open_ticks));
}

void profile_add_trace_group(struct profile_writer *writer, profile_id trace, uint32_t number,
                             profile_id communicator)
{
    INSERT(writer, "trace_group", integer_cell(trace), integer_cell(number),
           integer_cell(communicator));
}

void profile_add_trace_chunk(struct profile_writer *writer, const struct profile_trace_chunk *chunk,
                             const void *bytes, size_t size)
{
    INSERT(writer, "trace_chunk", integer_cell(chunk->trace), integer_cell(chunk->thread),
           integer_cell(chunk->stream),
           (struct cell){.type = CELL_BLOB, .bytes = bytes, .size = size});
}

static void take_trace(struct stored_trace *stored, const struct profile *profile, struct row *row)
{
    long double rate = 0;
    row_own_id(row, stored->traces.count);
    struct profile_trace *trace = array_push(&stored->traces);
    trace->process = row_optional_id(row, profile->processes.count);
    trace->origin_ticks = row_unsigned(row);
    trace->origin_ns = row_unsigned(row);
    bool has_rate = row_number(row, &rate);
    row->damaged |= !has_rate || !(rate > 0 && rate < 1e6);
    trace->ns_per_tick = (double)rate;
    trace->end_ns = row_unsigned(row);
}

static void take_communicator(struct stored_trace *stored, const struct profile *profile,
                              struct row *row)
{
    (void)profile;
    row_own_id(row, stored->communicators.count);
    *array_push(&stored->communicators) = row_text(row);
}

static void take_name(struct stored_trace *stored, const struct profile *profile, struct row *row)
{
    struct profile_trace_name *name = array_push(&stored->names);
    name->trace = row_id(row, stored->traces.count);
    name->number = (uint32_t)row_unsigned(row);
    name->thread = row_id(row, profile->threads.count);
    name->site = row_optional_id(row, profile->sites.count);
    name->region = row_optional_id(row, profile->regions.count);
    name->communicator = row_optional_id(row, stored->communicators.count);
    name->open_ticks = row_unsigned(row);
    row->damaged |= !name->site == !name->region;
}

static void take_group(struct stored_trace *stored, const struct profile *profile, struct row *row)
{
    (void)profile;
    struct profile_trace_group *group = array_push(&stored->groups);
    group->trace = row_id(row, stored->traces.count);
    group->number = (uint32_t)row_unsigned(row);
    group->communicator = row_id(row, stored->communicators.count);
}

static void take_chunk(struct stored_trace *stored, const struct profile *profile, struct row *row)
{
    struct stored_chunk *chunk = array_push(&stored->chunks);
    chunk->of.trace = row_id(row, stored->traces.count);
    chunk->of.thread = row_id(row, profile->threads.count);
    chunk->of.stream = (uint32_t)row_unsigned(row);
    chunk->row = row_integer_or(row, 0);
    chunk->size = row_unsigned(row);
}

static const struct query {
    const char *table;
    const char *sql;
    void (*take)(struct stored_trace *, const struct profile *, struct row *);
} queries[] = {
    {"trace",
     "SELECT id, process, origin_ticks, origin_ns, ns_per_tick, end_ns FROM trace ORDER BY id",
     take_trace},
    {"communicator", "SELECT id, members FROM communicator ORDER BY id", take_communicator},
    {"trace_name",
     "SELECT trace, number, thread, site, region, communicator, open_ticks FROM trace_name",
     take_name},
    {"trace_group", "SELECT trace, number, communicator FROM trace_group", take_group},
    {"trace_chunk",
     "SELECT trace, thread, stream, rowid, length(data) FROM trace_chunk ORDER BY 1, 3, 4",
     take_chunk},
};

static struct error *run_query(struct stored_trace *stored, const struct profile *profile,
                               const struct query *query)
{
    CLEANUP(row_deinit) struct row row = {.arena = &stored->arena};
    while (row_next(&row, stored->database, query->sql))
        query->take(stored, profile, &row);
    return row.damaged ? error_create("it is damaged (a row of %s is impossible)", query->table)
                       : row_error(&row, stored->database);
}

struct error *stored_trace_init(struct stored_trace *stored, const char *path,
                                const struct profile *profile)
{
    *stored = (struct stored_trace){0};
    array_push(&stored->traces);
    array_push(&stored->communicators);
    TRY(profile_open_database(path, &stored->database));
    for (size_t i = 0; i < COUNT_OF(queries) && (i == 0 || stored->traces.count > 1); i++)
        TRY(run_query(stored, profile, &queries[i]));
    return NULL;
}

void stored_trace_deinit(struct stored_trace *stored)
{
    sqlite3_close(stored->database);
    array_deinit(&stored->traces);
    array_deinit(&stored->communicators);
    array_deinit(&stored->names);
    array_deinit(&stored->groups);
    array_deinit(&stored->chunks);
    arena_deinit(&stored->arena);
}

struct error *stored_trace_read(const struct stored_trace *stored, const struct stored_chunk *chunk,
                                uint64_t offset, void *bytes, size_t size)
{
    sqlite3_blob *blob = NULL;
    int status =
        sqlite3_blob_open(stored->database, "main", "trace_chunk", "data", chunk->row, 0, &blob);
    if (status == SQLITE_OK)
        status = sqlite3_blob_read(blob, bytes, (int)size, (int)offset);
    int number = status_error_number(stored->database, status);
    sqlite3_blob_close(blob);
    if (number)
        return error_from_errno(number, "cannot read the trace");
    return status == SQLITE_OK ? NULL
                               : error_create("the trace is damaged (%s)", sqlite3_errstr(status));
}
