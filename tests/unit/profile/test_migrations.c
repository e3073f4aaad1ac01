// Migrations of made-up formats, which show that steps build on each other.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "profile/migrations.h"

static const struct migration steps[] = {
    {2, "span", "SELECT start, finish - start AS length FROM {span}"},
    {4, "span", "SELECT start * 1000 AS start, length * 1000 AS length, label FROM {span label}"},
    {4, "total", "SELECT sum(length) * factor AS length FROM {span}, {scale}"},
    {0},
};

// The values of the table's first row in format 4, for a file that `sql` makes.
static void assert_row(unsigned format, const char *sql, const char *table, const char *expected)
{
    CLEANUP(input_close) struct profile_input input = {.format = format};
    sqlite3_open(":memory:", &input.database);
    assert_int_equal(sqlite3_exec(input.database, sql, NULL, NULL, NULL), SQLITE_OK);
    *array_push(&input.tables) = "span";
    if (strstr(sql, "scale"))
        *array_push(&input.tables) = "scale";

    const char *rows = migrated_table(&input, steps, 4, table), *found = rows ? "" : "absent";
    CLEANUP(statement_cleanup) sqlite3_stmt *row = NULL;
    if (rows) {
        sqlite3_prepare_v2(input.database, arena_format(&input.arena, "SELECT * FROM %s", rows), -1,
                           &row, NULL);
        assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    }
    for (int i = 0; i < sqlite3_column_count(row); i++)
        found = arena_format(&input.arena, "%s%s%s", found, i ? " " : "",
                             (const char *)sqlite3_column_text(row, i) ?: "NULL");
    assert_string_equal(found, expected);
}

#define FORMAT_1 "CREATE TABLE span AS SELECT 2 AS start, 7 AS finish;"
#define FORMAT_3 "CREATE TABLE span AS SELECT 2 AS start, 5 AS length, 'a' AS label;"
#define SCALE "CREATE TABLE scale AS SELECT 3 AS factor;"

static void test_a_file_takes_the_steps_after_its_own_format(void **state)
{
    (void)state;
    assert_row(1, FORMAT_1, "span", "2000 5000 NULL");
    assert_row(3, FORMAT_3, "span", "2000 5000 a");
    assert_row(4, FORMAT_3, "span", "2 5 a");
}

static void test_a_step_sees_all_tables_as_they_were_before_it(void **state)
{
    (void)state;
    assert_row(1, FORMAT_1 SCALE, "total", "15");
    assert_row(1, FORMAT_1 SCALE, "scale", "3");
}

static void test_what_follows_from_an_absent_table_is_absent(void **state)
{
    (void)state;
    assert_row(1, FORMAT_1, "scale", "absent");
    assert_row(1, FORMAT_1, "total", "absent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_file_takes_the_steps_after_its_own_format),
        cmocka_unit_test(test_a_step_sees_all_tables_as_they_were_before_it),
        cmocka_unit_test(test_what_follows_from_an_absent_table_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
