// The input damages a profile, which is then merged, and shown in every way.
#include <sqlite3.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "fuzz.h"
#include "profile/merge.h"
#include "profile/tables.h"
#include "render/export/folded.h"
#include "render/export/perfetto.h"
#include "render/otf2/otf2.h"
#include "render/text.h"
#include "render/view/records.h"

#define DAMAGED "damaged.fathom"

static void merge(void)
{
    struct profile_merge merge = {.parts = (char *[]){DAMAGED}, .part_count = 1};
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    if (accepted(profile_merge(&merge, "merged.fathom")))
        accepted(analysis_create("merged.fathom", &analysis));
}

static void show(bool only_timelines)
{
    if (!only_timelines)
        merge();
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    if (!accepted(analysis_create(DAMAGED, &analysis)))
        return;
    CLEANUP_FCLOSE FILE *nowhere = fopen("/dev/null", "we");
    if (analysis->trace) {
        accepted(render_perfetto(analysis->trace, nowhere));
#ifdef HAS_OTF2
        accepted(render_otf2(analysis->trace, "archive", "traces"));
        folder_remove("archive");
#endif
    }
    if (only_timelines) {
        json_t *cuts = json_array();
        json_decref(record_timeline(analysis, cuts));
        json_decref(cuts);
        return;
    }
    render_summary(analysis, DAMAGED, false, nowhere);
    render_text(analysis, &(struct text_options){.views = ~0U, .rows = 12, .width = 80}, nowhere);
    render_view(&(struct view){.analysis = analysis}, &(struct view_code){"", ""}, nowhere);
    accepted(render_folded(analysis->profile, FOLDED_ALL, FOLDED_BY_THREAD, nowhere));
}

void fuzz_profile_bytes(struct input input)
{
    file_copy(original_path(), DAMAGED, input);
    show(false);
}

static sqlite3 *open_copy(void)
{
    file_copy(original_path(), DAMAGED, (struct input){0});
    sqlite3 *database;
    sqlite3_open(DAMAGED, &database);
    sqlite3_exec(database, "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    return database;
}

static char *take_value(struct input *input, const char *column)
{
    static const char *const others[] = {"NULL",         "''",        "1e308",       "-1e999",
                                         "0.5",          "x'ff001b'", "'%n%s;'",     "'5-1,,'",
                                         "'0-99999999'", "'flops'",   "'collective'"};
    uint64_t kind = input_take(input, 1);
    if (kind % 4 == 0)
        return text_copy(others[kind / 4 % COUNT_OF(others)]);
    long long number = (long long)input_take_damaged(input, 1);
    return kind % 4 == 1 ? text_format("\"%s\" + %lld", column, number)
                         : text_format("%lld", number);
}

// Damage to bytes seldom gets past SQLite, so this changes cells, and deletes rows.
void fuzz_profile_rows(struct input input)
{
    sqlite3 *database = open_copy();
    while (input.size) {
        const struct table *table = table_of(input_take(&input, 1) % PROFILE_TABLE_COUNT);
        size_t index = input_take(&input, 1) % (table->column_count + 2);
        uint64_t row = input_take(&input, 1);
        CLEANUP_FREE char *rows =
            row % 4 ? text_format("rowid = 1 + %u %% (SELECT max(rowid) FROM \"%s\")",
                                  (unsigned)row / 4, table->name)
                    : text_copy("true");
        const char *column = index < table->column_count ? table->columns[index].name : NULL;
        if (index == table->column_count && table->is_numbered)
            column = "id";
        CLEANUP_FREE char *value = take_value(&input, column ?: "");
        CLEANUP_FREE char *sql =
            column ? text_format("UPDATE \"%s\" SET \"%s\" = %s WHERE %s", table->name, column,
                                 value, rows)
                   : text_format("DELETE FROM \"%s\" WHERE %s", table->name, rows);
        if (sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK && getenv("FATHOM_FUZZ_SQL"))
            (void)fprintf(stderr, "%s;\n", sql);
    }
    sqlite3_close(database);
    show(false);
}

// The first byte picks a chunk, and the rest take the place of its events.
void fuzz_trace_chunk(struct input input)
{
    sqlite3 *database = open_copy();
    sqlite3_stmt *update;
    sqlite3_prepare_v2(database,
                       "UPDATE trace_chunk SET data = ?2 "
                       "WHERE rowid = 1 + ?1 % (SELECT max(rowid) FROM trace_chunk)",
                       -1, &update, NULL);
    sqlite3_bind_int(update, 1, (int)input_take(&input, 1));
    sqlite3_bind_blob(update, 2, input.bytes, (int)input.size, SQLITE_STATIC);
    if (sqlite3_step(update) != SQLITE_DONE || sqlite3_changes(database) != 1)
        abort();
    sqlite3_finalize(update);
    sqlite3_close(database);
    show(true);
}
