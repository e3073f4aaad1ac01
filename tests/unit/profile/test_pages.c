// SQLite itself is the judge of the pages that are written without it.
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sqlite3.h>

#include "base/cleanup.h"
#include "profile/pages.h"

enum {
    ROOT = 2, // of the only table
    LONGEST = 3 * PROFILE_PAGE_SIZE,
    LOCK_PAGE = (1 << 30) / PROFILE_PAGE_SIZE + 1,
};

static char path[] = "/tmp/fathom-pages-XXXXXX";
static char letters[LONGEST + 1];

static sqlite3_stmt *ask(const char *sql)
{
    sqlite3 *database;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), SQLITE_OK);
    sqlite3_close_v2(database);
    return statement;
}

static void begin(struct page_file *file)
{
    sqlite3 *database;
    assert_int_equal(truncate(path, 0), 0);
    sqlite3_open(path, &database);
    CLEANUP_FREE char *sql = text_format("PRAGMA page_size = %d; PRAGMA synchronous = OFF;"
                                         "CREATE TABLE t(id INTEGER PRIMARY KEY, i, r, s, b)",
                                         PROFILE_PAGE_SIZE);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    char empty[ROOT * PROFILE_PAGE_SIZE];
    int fd = open(path, O_RDWR);
    assert_int_equal(read(fd, empty, sizeof empty), sizeof empty);
    page_file_init(file, fd, empty, sizeof empty);
}

// On both sides of each power of two, and of its negative.
static int64_t integer_of(size_t row)
{
    uint64_t size = (UINT64_C(1) << row / 6 % 64) + row % 3 - 1;
    return (int64_t)(row % 6 < 3 ? size : -size);
}

// A row has a text of each length in turn, and every seventh a blob too.
static void fill(struct page_file *file, size_t rows, size_t longest)
{
    struct page_tree tree = {.root = ROOT};
    for (size_t row = 0; row < rows; row++) {
        size_t length = row % (longest + 1);
        const struct cell cells[] = {
            NO_CELL,
            integer_cell(integer_of(row)),
            real_cell((double)row / 3),
            text_cell(letters + LONGEST - length),
            row % 7 ? NO_CELL : (struct cell){CELL_BLOB, .bytes = letters, .size = length},
        };
        page_tree_append(&tree, file, cells, COUNT_OF(cells));
    }
    page_tree_finish(&tree, file);
    assert_int_equal(page_file_finish(file), 0);
    page_tree_deinit(&tree);
    page_file_deinit(file);
}

// Each row is asked for by its id, which tries the interior pages too.
static void assert_rows(size_t rows, size_t longest)
{
    sqlite3_stmt *query = ask("SELECT i, r, s, length(b) FROM t WHERE id = ?");
    for (size_t row = 0; row <= rows; row++) {
        size_t length = row % (longest + 1);
        sqlite3_reset(query);
        sqlite3_bind_int64(query, 1, (int64_t)row + 1);
        assert_int_equal(sqlite3_step(query), row < rows ? SQLITE_ROW : SQLITE_DONE);
        if (row == rows)
            break;
        assert_int_equal(sqlite3_column_int64(query, 0), integer_of(row));
        assert_true(sqlite3_column_double(query, 1) == (double)row / 3);
        assert_string_equal((const char *)sqlite3_column_text(query, 2),
                            letters + LONGEST - length);
        assert_int_equal(sqlite3_column_type(query, 3), row % 7 ? SQLITE_NULL : SQLITE_INTEGER);
        assert_int_equal(sqlite3_column_int64(query, 3), row % 7 ? 0 : length);
    }
    sqlite3_finalize(query);
}

static void try_table(size_t rows, size_t longest)
{
    struct page_file file;
    begin(&file);
    fill(&file, rows, longest);
    assert_rows(rows, longest);
    sqlite3_stmt *check = ask("PRAGMA integrity_check");
    assert_int_equal(sqlite3_step(check), SQLITE_ROW);
    assert_string_equal((const char *)sqlite3_column_text(check, 0), "ok");
    sqlite3_finalize(check);
}

static void tables_of_every_height_are_sound(void **state)
{
    (void)state;
    for (size_t rows = 0; rows < 400; rows += 1 + rows / 50)
        try_table(rows, 600);
    try_table(20000, 10);
}

static void rows_of_every_length_are_sound(void **state)
{
    (void)state;
    try_table(2 * (size_t)LONGEST, LONGEST);
}

// The file is sparse up to there.
static void the_page_of_locks_is_left_out(void **state)
{
    (void)state;
    for (uint32_t before = 1; before < 2000; before += 498) {
        struct page_file file;
        begin(&file);
        file.pages = LOCK_PAGE - before;
        fill(&file, LONGEST, LONGEST);
        assert_rows(LONGEST, LONGEST);
    }
}

int main(void)
{
    close(mkstemp(path));
    for (size_t i = 0; i < LONGEST; i++)
        letters[i] = (char)('a' + i * i % 23);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_of_every_height_are_sound),
        cmocka_unit_test(rows_of_every_length_are_sound),
        cmocka_unit_test(the_page_of_locks_is_left_out),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
