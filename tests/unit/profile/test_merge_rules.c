// Merging follows the schema, so these fail when a change to the schema would merge wrongly.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "profile/merge_rows.h"
#include "profile/store.h"
#include "profile/tables.h"

static struct tables tables;

static int read_schema(void **state)
{
    (void)state;
    struct profile_writer *writer;
    assert_null(profile_writer_create("schema.fathom", &writer));
    tables_init(&tables, store_database(writer));
    profile_writer_discard(writer);
    return 0;
}

static int forget_schema(void **state)
{
    (void)state;
    tables_deinit(&tables);
    return 0;
}

static void test_every_table_has_a_rule(void **state)
{
    (void)state;
    assert_true(tables.all.count > 30);
    array_for_each (table, &tables.all) {
        if (!row_merger_has_rule((*table)->name))
            fail_msg("add a rule for the table %s to src/profile/merge_rows.c", (*table)->name);
    }
}

// As "begin_location", "site_id" and "parent" do.
static bool sounds_like_an_id(const char *column)
{
    const char *last = strrchr(column, '_');
    array_for_each (table, &tables.all) {
        CLEANUP_FREE char *with_id = text_format("%s_id", (*table)->name);
        if ((*table)->has_id &&
            (strcmp(column, with_id) == 0 || (last && strcmp(last + 1, (*table)->name) == 0)))
            return true;
    }
    return strcmp(column, "parent") == 0;
}

static void test_every_id_is_renumbered_after_its_table(void **state)
{
    (void)state;
    array_for_each (table, &tables.all) {
        array_for_each (column, &(*table)->columns) {
            if (!column->target && sounds_like_an_id(column->name))
                fail_msg("%s.%s must say what it REFERENCES", (*table)->name, column->name);
            if (column->target && column->target->index > (*table)->index)
                fail_msg("%s.%s is part of a circle", (*table)->name, column->name);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_table_has_a_rule),
        cmocka_unit_test(test_every_id_is_renumbered_after_its_table),
    };
    return cmocka_run_group_tests(tests, read_schema, forget_schema);
}
