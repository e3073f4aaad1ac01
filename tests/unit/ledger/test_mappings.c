// The history of mappings is written and read back. The truth is the test's own list of them.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "ledger/mappings.h"
#include "ledger/reader/mappings.h"

#define LEDGER_NAME "77-5-0" LEDGER_SUFFIX

enum {
    SIZE = 0x3000,
    FILE_OFFSET = 0x1000,
    TURNS = 20000,
    SAMPLED_EVERY = 100,
    RECENT = 1000,
};

static const char *const paths[] = {"/a", "/b", "/c"};

struct fixture {
    char folder[32];
    int folder_fd;
    struct ledger ledger;
    struct mapping_history history;
    const struct ledger_module *module; // of the last mapping
    struct ledger_reader reader;
    uint64_t times_ns[TURNS]; // one at which each turn's mapping lasted
};

static int set_up(void **state)
{
    struct fixture *f = *state = memory_zeroed(1, sizeof *f);
    strcpy(f->folder, "/dev/shm/mappings-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    f->folder_fd = open(f->folder, O_RDONLY | O_DIRECTORY);
    struct ledger_identity identity = {.pid = 77, .start_ns = 5};
    assert_int_equal(ledger_create(&f->ledger, f->folder, &identity, LEDGER_MODE_NATIVE,
                                   (uint64_t)getpagesize()),
                     0);
    assert_null(ledger_reader_init(&f->reader, f->folder_fd, LEDGER_NAME));
    return 0;
}

static int tear_down(void **state)
{
    CLEANUP_FREE struct fixture *f = *state;
    ledger_reader_deinit(&f->reader);
    unlinkat(f->folder_fd, LEDGER_NAME, 0);
    close(f->folder_fd);
    return rmdir(f->folder);
}

// A clock may be coarse.
static uint64_t later_ns(void)
{
    uint64_t before = clock_monotonic_ns(), now;
    do
        now = clock_monotonic_ns();
    while (now == before);
    return now;
}

static uint64_t start_of(int turn)
{
    return 0x400000 + (uint64_t)(turn % 5) * 0x1000;
}

static void take_turns(struct fixture *f)
{
    for (int turn = 0; turn < TURNS; turn++) {
        struct mapped_code code = {start_of(turn), start_of(turn) + SIZE, FILE_OFFSET, later_ns(),
                                   .path = paths[turn % 3]};
        struct ledger_mapping *mapping =
            ledger_add_mapping(&f->ledger, &f->history, &code, &f->module);
        f->times_ns[turn] = later_ns();
        if (turn % SAMPLED_EVERY == 0)
            f->ledger.last_sample_ns = f->times_ns[turn];
        ledger_end_mapping(&f->ledger, &f->history, mapping);
    }
    assert_null(ledger_reader_refresh(&f->reader));
}

static void a_forgotten_mapping_is_unknown_and_never_another(void **state)
{
    struct fixture *f = *state;
    take_turns(f);
    assert_int_equal(f->reader.modules.count, COUNT_OF(paths));
    assert_in_range(f->reader.mappings.count, RECENT, TURNS / 4);
    for (int turn = 0; turn < TURNS; turn += turn < TURNS - RECENT ? 10 : 1) {
        uint64_t address = start_of(turn) + 0x2010;
        const struct reader_mapping *found =
            ledger_reader_mapping_at(&f->reader, address, f->times_ns[turn], 0);
        if (turn % SAMPLED_EVERY == 0 || turn >= TURNS - RECENT)
            assert_non_null(found);
        if (!found)
            continue;
        assert_string_equal(f->reader.modules.items[found->module].path, paths[turn % 3]);
        assert_int_equal(reader_mapping_offset(found, address), FILE_OFFSET + 0x2010);
    }
    assert_null(ledger_reader_mapping_at(&f->reader, start_of(0), later_ns(), 0));
}

static void a_lasting_mapping_is_never_forgotten(void **state)
{
    struct fixture *f = *state;
    struct mapped_code code = {0x900000, 0x901000, .path = "[generated]", .is_generated = true};
    ledger_end_mapping(&f->ledger, &f->history,
                       ledger_add_mapping(&f->ledger, &f->history, &code, &f->module));
    code.end += 0x1000;
    code.since_ns = later_ns();
    ledger_add_mapping(&f->ledger, &f->history, &code, &f->module);
    take_turns(f);
    const struct reader_mapping *found =
        ledger_reader_mapping_at(&f->reader, 0x901800, later_ns(), 0);
    assert_non_null(found);
    assert_int_equal(found->module, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_forgotten_mapping_is_unknown_and_never_another),
        TEST(a_lasting_mapping_is_never_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
