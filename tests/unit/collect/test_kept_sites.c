// Reads a made-up rank's records of sites, whole and then damaged at random.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "collect/sites/kept.h"
#include "ledger/mappings.h"
#include "ledger/ticks.h"
#include "ledger/writer.h"

#define LEDGER_NAME "77-5-0" LEDGER_SUFFIX

enum {
    CODE_START = 0x400000,
    END_NS = 9000,
};

struct fixture {
    char folder[32];
    int folder_fd;
    struct ledger ledger;
    unsigned char *start; // of the records
    unsigned char *end;
};

static void append_records(struct fixture *f)
{
    struct ledger_clock *clock = ledger_append(&f->ledger, LEDGER_RECORD_CLOCK, sizeof *clock);
    clock->first = (struct tick_anchor){1000, 1000};
    clock->later[0] = (struct tick_anchor){2000, 2000};
    const struct mapped_code code = {
        .start = CODE_START, .end = CODE_START + 0x1000, .file_offset = 0x2000, .path = "/a"};
    ledger_add_mapping(&f->ledger, &(struct mapping_history){0}, &code,
                       &(const struct ledger_module *){NULL});

    static const struct rank_range ranges[] = {{0, 1, 4, 0}, {-1, 0, 2, 4}, {9, -2, 3, 6}};
    struct ledger_group *group =
        ledger_append(&f->ledger, LEDGER_RECORD_GROUP, sizeof *group + sizeof ranges);
    group->key = 1;
    group->range_count = COUNT_OF(ranges);
    memcpy(group->ranges, ranges, sizeof ranges);

    struct ledger_site *site = ledger_append(&f->ledger, LEDGER_RECORD_SITE, sizeof *site + 32);
    *site = (struct ledger_site){
        .record = site->record,
        .key = 2,
        .group = 1,
        .frame_count = 2,
        .totals = {.calls = 2, .ticks = 30, .shortest = 10, .longest = 20, .received = 8},
        .open_since = END_NS - 500,
        .received_later = 4,
    };
    site->frames[0] = CODE_START + 0x11;
    site->frames[1] = 1;
    memcpy(&site->frames[2], "MPI_Recv", sizeof "MPI_Recv");

    struct ledger_transfer *transfer =
        ledger_append(&f->ledger, LEDGER_RECORD_TRANSFER, sizeof *transfer);
    *transfer = (struct ledger_transfer){transfer->record, .peer = 3, .site = 2, .bytes = 64};
    ledger_publish(&f->ledger);
    f->start = (unsigned char *)group;
    f->end = (unsigned char *)(transfer + 1);
}

static int set_up(void **state)
{
    struct fixture *f = *state = memory_zeroed(1, sizeof *f);
    strcpy(f->folder, "/dev/shm/sites-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    f->folder_fd = open(f->folder, O_RDONLY | O_DIRECTORY);
    struct ledger_identity identity = {.pid = 77, .start_ns = 5};
    assert_int_equal(0, ledger_create(&f->ledger, f->folder, &identity, LEDGER_MODE_NATIVE,
                                      (uint64_t)getpagesize()));
    append_records(f);
    return 0;
}

static int tear_down(void **state)
{
    CLEANUP_FREE struct fixture *f = *state;
    unlinkat(f->folder_fd, LEDGER_NAME, 0);
    close(f->folder_fd);
    return rmdir(f->folder);
}

static bool read_sites(const struct fixture *f, struct kept_sites *kept)
{
    struct ledger_reader reader;
    assert_null(ledger_reader_init(&reader, f->folder_fd, LEDGER_NAME));
    struct error *framing = ledger_reader_refresh(&reader);
    struct error *contents = kept_sites_read(kept, &reader, END_NS);
    bool whole = !framing && !contents;
    error_destroy(framing);
    error_destroy(contents);
    ledger_reader_deinit(&reader);
    return whole;
}

static void an_open_call_counts_up_to_the_end(void **state)
{
    CLEANUP(kept_sites_deinit) struct kept_sites kept = {0};
    assert_true(read_sites(*state, &kept));
    assert_int_equal(kept.sites.count, 1);
    array_for_each (site, &kept.sites) {
        assert_string_equal(site->operation, "MPI_Recv");
        assert_int_equal(site->figures.calls, 3);
        assert_int_equal(site->figures.total_ns, 530);
        assert_int_equal(site->figures.min_ns, 10);
        assert_int_equal(site->figures.max_ns, 500);
        assert_int_equal(site->figures.received, 12);
        assert_string_equal(kept.groups.items[site->figures.group], "0-3,9,7,5");
        assert_int_equal(site->frames.items[0].offset, 0x2010);
        assert_int_equal(site->frames.items[1].module, LEDGER_NONE);
        assert_int_equal(site->transfers.items[0].bytes, 64);
    }
}

static void damage_is_refused_or_harmless(void **state)
{
    struct fixture *f = *state;
    unsigned seed = 1, refused = 0;
    for (int turn = 0; turn < 1000; turn++) {
        unsigned char *byte = f->start + rand_r(&seed) % (f->end - f->start), before = *byte;
        *byte ^= 1U << rand_r(&seed) % 8;
        CLEANUP(kept_sites_deinit) struct kept_sites kept = {0};
        refused += !read_sites(f, &kept);
        assert_true(kept_sites_are_sound(&kept));
        *byte = before;
    }
    assert_true(refused > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_call_counts_up_to_the_end),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
