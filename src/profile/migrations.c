// An older profile is never rewritten. Each table that changed from one format to the next has a
// query over the tables of the earlier one, and reading nests those queries, from the file's format
// up to today's. SQLite flattens them, so the rows are still read in one pass.
//
// A new table, or a new column that may be NULL, needs nothing here: older profiles lack it. For
// any other change to a format that was released, raise PROFILE_FORMAT and add its queries below.
// Those that are there stay as they are.
#include "profile/migrations.h"

#include "base/cleanup.h"

// Format 1 spelled sources out. These are their ids in the table `source` below.
#define SOURCE_ID                                                                      \
    "CASE source WHEN 'exact' THEN 1 WHEN 'sampled' THEN 2 WHEN 'kernel' THEN 3 WHEN " \
    "'hardware' THEN 4 END AS source"

const struct migration profile_migrations[] = {
    {2, "argument", "SELECT text FROM {argument} ORDER BY position"},
    {2, "source",
     "SELECT column1 AS id, column2 AS name"
     " FROM (VALUES (1, 'exact'), (2, 'sampled'), (3, 'kernel'), (4, 'hardware'))"},
    {2, "reading",
     "SELECT host, process, thread, region, value, quantity, estimate, partial, " SOURCE_ID
     ", NULL AS error_bound, reason, remedy FROM {reading}"},
    {2, "location_count",
     "SELECT location, process, quantity, NULL AS error_bound, 1 + (sampled != 0) AS source, value"
     " FROM {location_count}"},
    // A loop was one range of addresses, known by its busiest line. Its iterations were a guess.
    {2, "loop",
     "SELECT o.id, l.function, l.file, l.line, o.start_address AS address"
     " FROM {loop} o LEFT JOIN {location} l ON l.id = o.location"},
    {2, "compiled_loop",
     "SELECT id, id AS loop, start_address AS address, location AS busiest FROM {loop}"},
    {2, "loop_range", "SELECT id AS compiled_loop, start_address, end_address FROM {loop}"},
    {2, "loop_count",
     "SELECT loop, NULL AS process, quantity, NULL AS error_bound, 1 AS source, value"
     " FROM {loop_count}"},
    {2, "series",
     "SELECT id, host, process, thread, function, device, quantity, " SOURCE_ID " FROM {series}"},
    {0},
};

const char *rows_with_column(struct profile_input *input, const char *rows, const char *column)
{
    CLEANUP_FREE char *sql = text_format("SELECT %s FROM %s", column, rows);
    CLEANUP(statement_cleanup) sqlite3_stmt *statement = NULL;
    // Any other failure comes again, and is reported, when the rows are asked for.
    if (sqlite3_prepare_v2(input->database, sql, -1, &statement, NULL) != SQLITE_ERROR)
        return rows;
    return arena_format(&input->arena, "(SELECT *, NULL AS %s FROM %s)", column, rows);
}

// Puts the tables of the earlier format in the place of their names. NULL if one is absent.
static const char *expand(struct profile_input *input, const struct migration *migrations,
                          const struct migration *step)
{
    CLEANUP_FREE char *copy = text_copy(step->query);
    char *rest = copy;
    const char *sql = "";
    for (;;) {
        const char *before = strsep(&rest, "{");
        if (!rest)
            return arena_format(&input->arena, "(%s%s)", sql, before);
        char *words = strsep(&rest, "}");
        const char *rows = migrated_table(input, migrations, step->to - 1, strsep(&words, " "));
        if (!rows)
            return NULL;
        while (words)
            rows = rows_with_column(input, rows, strsep(&words, " "));
        sql = arena_format(&input->arena, "%s%s%s", sql, before, rows);
    }
}

const char *migrated_table(struct profile_input *input, const struct migration *migrations,
                           unsigned format, const char *table)
{
    for (; format > input->format; format--)
        for (const struct migration *step = migrations; step->table; step++)
            if (step->to == format && strcmp(step->table, table) == 0)
                return expand(input, migrations, step);
    return input_has_table(input, table) ? arena_format(&input->arena, "%s", table) : NULL;
}
