// Long names, long sources and common counts are stored in forms of their own. They must come back
// as they were: from the reader, from the SQL views, and from both after a merge.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sqlite3.h>

#include "base/cleanup.h"
#include "profile/input.h"
#include "profile/merge_rows.h"
#include "profile/reader.h"
#include "profile/writer.h"

enum {
    NAMES = 600,
    // With so many of their own, the parts' characters take every length that UTF-8 has.
    ARGUMENTS = 100,
    SOURCE_LINES = 5000,
};

static const char path[] = "compact.fathom", merged_path[] = "compact-merged.fathom";

static char *name_of(int number)
{
    if (number < 3)
        return number == 2 ? text_format("f<\xc3\xa9%0700d>::g", 0)
                           : text_copy(number ? "\1 starts like a stored one" : "main");
    char *name = NULL;
    size_t size;
    FILE *out = open_memstream(&name, &size);
    fputs("std::tuple<", out);
    for (int i = 0; i < ARGUMENTS; i++)
        fprintf(out, "T%d, ", number * ARGUMENTS + i);
    fputs("int (*)(char)>::{lambda()}::operator()", out);
    fclose(out);
    return name;
}

static char *source_text(void)
{
    char *text = memory_zeroed(SOURCE_LINES, 16), *end = text;
    for (int line = 0; line < SOURCE_LINES; line++)
        end += snprintf(end, 16, "f(%d);\n", line);
    return text;
}

static struct profile_writer *start(const char *name)
{
    struct profile_writer *writer;
    assert_null(profile_writer_create(name, &writer));
    profile_set_run(writer, &(struct profile_run){.counters = "exact"});
    return writer;
}

static void write_profile(void)
{
    struct profile_writer *writer = start(path);
    CLEANUP_FREE char *source = source_text();
    profile_set_file_text(writer, profile_intern_file(writer, "a.cpp"), source, strlen(source));
    struct profile_function function = {.module = profile_intern_module(writer, "a", NULL)};
    for (int number = 0; number < NAMES; number++) {
        CLEANUP_FREE char *name = name_of(number);
        function.name = name;
        struct profile_location location = {
            .function = profile_intern_function(writer, &function),
            .instructions = number ? 0 : 3,
        };
        profile_intern_location(writer, &location);
        if (!number)
            profile_intern_location(writer, &(struct profile_location){
                                                location.function, .instructions = 4, .calls = 2});
    }
    assert_null(profile_writer_finish(writer));
}

static void assert_read(const char *name, uint64_t copies)
{
    struct profile *profile;
    assert_null(profile_read(name, &profile));
    CLEANUP_FREE char *source = source_text();
    assert_string_equal(profile->files.items[1].text, source);
    assert_int_equal(profile->functions.count, 1 + NAMES);
    for (int number = 0; number < NAMES; number++) {
        CLEANUP_FREE char *expected = name_of(number);
        assert_string_equal(profile->functions.items[1 + number].name, expected);
    }
    const struct profile_code_count *counts = profile->location_counts.items;
    assert_int_equal(profile->location_counts.count, 2);
    assert_string_equal(profile->quantities.items[counts[1].quantity], "calls");
    assert_true(counts[0].value == 7 * copies && counts[1].value == 2 * copies);
    profile_destroy(profile);
}

static void assert_queried(const char *name, int copies)
{
    sqlite3 *database;
    sqlite3_stmt *row;
    assert_int_equal(sqlite3_open(name, &database), SQLITE_OK);
    sqlite3_prepare_v2(database, "SELECT function FROM locations ORDER BY location_id", -1, &row,
                       NULL);
    for (int number = 0; number < NAMES; number++) {
        CLEANUP_FREE char *expected = name_of(number);
        assert_int_equal(sqlite3_step(row), SQLITE_ROW);
        assert_string_equal((const char *)sqlite3_column_text(row, 0), expected);
    }
    sqlite3_finalize(row);
    sqlite3_prepare_v2(database,
                       "SELECT group_concat(quantity || ' ' || value || ' ' || source) FROM"
                       " (SELECT * FROM line_counts WHERE function = 'main' ORDER BY quantity)",
                       -1, &row, NULL);
    assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    CLEANUP_FREE char *counts =
        text_format("calls %d exact,instructions %d exact", 2 * copies, 7 * copies);
    assert_string_equal((const char *)sqlite3_column_text(row, 0), counts);
    sqlite3_finalize(row);
    sqlite3_close(database);
}

static void test_all_comes_back_and_merges(void **state)
{
    (void)state;
    write_profile();
    assert_read(path, 1);
    assert_queried(path, 1);

    struct profile_writer *writer = start(merged_path);
    struct row_merger *merger = row_merger_create(writer);
    for (int copy = 0; copy < 2; copy++) {
        CLEANUP(input_close) struct profile_input part;
        assert_null(input_open(&part, path));
        assert_null(row_merger_add(merger, &part));
    }
    row_merger_finish(merger);
    row_merger_destroy(merger);
    assert_null(profile_writer_finish(writer));
    assert_read(merged_path, 2);
    assert_queried(merged_path, 2);
    unlink(path);
    unlink(merged_path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_all_comes_back_and_merges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
