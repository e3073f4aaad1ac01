// These follow tables.def, so they also test a table that is added to it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "profile/table_reader.h"
#include "profile/writer.h"

enum {
    ROWS = 300 // enough for the writer to insert some in batches
};

#define AT(type, row, offset) (*(type *)((row) + (offset)))

// As "begin_location", "site_id" and "parent" do.
static bool sounds_like_an_id(const char *column)
{
    const char *last = strrchr(column, '_');
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++) {
        const struct table *table = table_of(id);
        CLEANUP_FREE char *with_id = text_format("%s_id", table->name);
        if (table->is_numbered &&
            (strcmp(column, with_id) == 0 || strcmp(last ? last + 1 : column, table->name) == 0))
            return true;
    }
    return strcmp(column, "parent") == 0;
}

static const char *mistake_in(enum profile_table id, const struct column *column)
{
    const struct table *table = table_of(id);
    if (!column->is_reference && sounds_like_an_id(column->name))
        return "must be an ID";
    if (column->is_reference && (column->target > id || !table_of(column->target)->is_numbered))
        return "must refer to a numbered table that comes before it";
    if (column->is_summed && table->merging != MERGING_UNITE)
        return "can be summed only in a table whose rows are united";
    if (column->is_sorted &&
        (table->is_numbered || column->type == MEMBER_BOOL || column->type > MEMBER_INT64))
        return "can be sorted by only if it is an integer, in a table without ids";
    return NULL;
}

static void test_the_traits_of_every_column_make_sense(void **state)
{
    (void)state;
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++) {
        const struct table *table = table_of(id);
        for (size_t i = 0; i < table->column_count; i++) {
            const char *mistake = mistake_in(id, &table->columns[i]);
            if (mistake)
                fail_msg("%s.%s %s", table->name, table->columns[i].name, mistake);
        }
    }
}

// No two columns of a row get the same value, and a sorted one grows with the row's number.
static void fill(char *row, enum profile_table id, size_t i, int number, struct arena *arena)
{
    const struct column *column = &table_of(id)->columns[i];
    int value = 100 * number + (int)i;
    if (column->is_reference)
        value = column->target == id ? number - 1 : number;
    if (column->null_unless.size == sizeof(bool))
        AT(bool, row, column->null_unless.offset) = true;
    if (column->type == MEMBER_BOOL)
        AT(bool, row, column->offset) = (number + i) % 2;
    else if (column->type == MEMBER_INT || column->type == MEMBER_UNSIGNED)
        AT(int, row, column->offset) = value;
    else if (column->type == MEMBER_INT64)
        AT(int64_t, row, column->offset) = (int64_t)value << 32;
    else if (column->type == MEMBER_FLOAT)
        AT(float, row, column->offset) = (float)value + 0.5F;
    else if (column->type == MEMBER_DOUBLE)
        AT(double, row, column->offset) = value + 0.25;
    else if (column->type == MEMBER_LONG_DOUBLE)
        AT(long double, row, column->offset) = UINT64_MAX - (uint64_t)value;
    else
        AT(const char *, row, column->offset) = arena_format(arena, "text %d", value);
    if (column->type == MEMBER_BLOB)
        AT(size_t, row, column->blob_size.offset) = strlen(AT(const char *, row, column->offset));
}

static void assert_same(const struct column *column, const char *written, const char *read)
{
    static const size_t sizes[] = {
        [MEMBER_BOOL] = sizeof(bool),    [MEMBER_INT] = sizeof(int),
        [MEMBER_UNSIGNED] = sizeof(int), [MEMBER_INT64] = sizeof(int64_t),
        [MEMBER_FLOAT] = sizeof(float),  [MEMBER_DOUBLE] = sizeof(double),
    };
    size_t at = column->offset;
    if (column->row_number.size)
        assert_memory_equal(written + column->blob_size.offset, read + column->blob_size.offset,
                            sizeof(size_t));
    else if (column->type >= MEMBER_TEXT)
        assert_string_equal(AT(char *const, written, at), AT(char *const, read, at));
    else if (column->type == MEMBER_LONG_DOUBLE)
        assert_true(AT(const long double, written, at) == AT(const long double, read, at));
    else
        assert_memory_equal(written + at, read + at, sizes[column->type]);
}

// Rows are written backwards where the reader has to sort them.
static char *write_table(struct profile_writer *writer, enum profile_table id, struct arena *arena)
{
    const struct table *table = table_of(id);
    char *rows = arena_zeroed(arena, ROWS, table->row_size);
    bool is_sorted = false;
    for (size_t i = 0; i < table->column_count; i++) {
        is_sorted |= table->columns[i].is_sorted;
        for (int n = 0; n < ROWS; n++)
            fill(rows + n * table->row_size, id, i, n + 1, arena);
    }
    for (int n = 0; n < ROWS; n++)
        assert_int_equal(
            profile_add_row(writer, id, rows + (is_sorted ? ROWS - 1 - n : n) * table->row_size),
            n + 1);
    return rows;
}

static void test_every_column_of_every_table_comes_back(void **state)
{
    (void)state;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct profile_writer *writer;
    const char *written[PROFILE_TABLE_COUNT];
    assert_null(profile_writer_create("tables.fathom", &writer));
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++)
        written[id] = write_table(writer, id, &arena);
    assert_null(profile_writer_finish(writer));

    CLEANUP(input_close) struct profile_input input;
    assert_null(input_open(&input, "tables.fathom"));
    unlink("tables.fathom");
    struct table_reader reader = {.input = &input, .arena = &arena};
    for (enum profile_table id = 0; id < PROFILE_TABLE_COUNT; id++) {
        const struct table *table = table_of(id);
        row_list rows;
        assert_null(table_read(&reader, id, &rows));
        arena_keep(&arena, rows.items);
        assert_true(rows.count >= (size_t)ROWS + table->is_numbered);
        for (size_t n = 0; n < ROWS; n++)
            for (size_t i = 0; i < table->column_count; i++)
                assert_same(&table->columns[i], written[id] + n * table->row_size,
                            rows.items + (n + table->is_numbered) * table->row_size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_traits_of_every_column_make_sense),
        cmocka_unit_test(test_every_column_of_every_table_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
