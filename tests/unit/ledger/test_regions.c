// A ledger whose thread is inside a region, read as it is and after seeded damage.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "ledger/reader/regions.h"
#include "ledger/ticks.h"
#include "ledger/writer.h"

#define LEDGER_NAME "77-5-0" LEDGER_SUFFIX

enum {
    PID = 77,
    END_NS = 1000,
    ROOM = 128, // for a record's words
};

static char folder[] = "/dev/shm/regions-test-XXXXXX";
static int folder_fd;
static struct ledger ledger;

#define APPEND(type, name) ((struct name *)ledger_append(&ledger, type, sizeof(struct name) + ROOM))

static int set_up(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    folder_fd = open(folder, O_RDONLY | O_DIRECTORY);
    assert_int_equal(ledger_create(&ledger, folder,
                                   &(struct ledger_identity){.pid = PID, .start_ns = 5},
                                   LEDGER_MODE_NATIVE, (uint64_t)getpagesize()),
                     0);
    APPEND(LEDGER_RECORD_CLOCK, ledger_clock)->later[0] = (struct tick_anchor){1, 1};
    struct ledger_region_thread *thread = APPEND(LEDGER_RECORD_REGION_THREAD, ledger_region_thread);
    struct ledger_region_call *call = APPEND(LEDGER_RECORD_REGION_CALL, ledger_region_call);
    struct ledger_region *region = APPEND(LEDGER_RECORD_REGION, ledger_region);
    *thread = (struct ledger_region_thread){
        thread->record, PID,           thread,          .event_count = 1,
        .latest = call, .off_cpu = 30, .last_seen = 700};
    *call = (struct ledger_region_call){call->record, .key = call, .region = region, .began = 600,
                                        .children = 150};
    *region = (struct ledger_region){
        region->record,    .key = region,     .thread = thread,
        .innermost = call, .label_length = 5, .totals = {2, 50, 40, 20, 30},
    };
    snprintf((char *)region->words, ROOM, "solve");
    snprintf(APPEND(LEDGER_RECORD_MISUSE, ledger_misuse)->texts, ROOM, "a null label");
    ledger_publish(&ledger);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    unlinkat(folder_fd, LEDGER_NAME, 0);
    close(folder_fd);
    return rmdir(folder);
}

struct seen {
    struct region_figures figures;
    size_t text_bytes;
    bool is_current;
};

static void see_region(void *context, const struct reader_region *region)
{
    struct seen *seen = context;
    seen->figures = region->figures;
    seen->text_bytes += strlen(region->label) + strlen(region->file);
}

static void see_misuse(void *context, const struct reader_misuse *misuse)
{
    struct seen *seen = context;
    seen->text_bytes += strlen(misuse->problem) + strlen(misuse->subject) + strlen(misuse->file);
}

static struct error *read_ledger(struct seen *seen)
{
    CLEANUP(ledger_reader_deinit) struct ledger_reader reader;
    assert_null(ledger_reader_init(&reader, folder_fd, LEDGER_NAME));
    TRY(ledger_reader_refresh(&reader));
    CLEANUP_FREE char *current = ledger_current_region(&reader, PID);
    seen->is_current = current && strcmp(current, "solve") == 0;
    CLEANUP(ledger_counts_deinit) struct ledger_counts counts = {0};
    TRY(ledger_counts_init(&counts, &reader));
    return ledger_regions_visit(&reader, &counts, END_NS,
                                &(struct region_visitor){see_region, see_misuse, seen});
}

static void an_open_call_counts_up_to_the_end(void **state)
{
    (void)state;
    struct seen seen = {0};
    assert_null(read_ledger(&seen));
    assert_true(seen.is_current);
    assert_int_equal(seen.text_bytes, strlen("solve") + strlen("a null label"));
    assert_int_equal(seen.figures.calls, 3);
    assert_int_equal(seen.figures.wall_ns, 50 + 400);
    assert_int_equal(seen.figures.exclusive_ns, 40 + 400 - 150);
    assert_int_equal(seen.figures.cpu_ns, 50 + 100 - 30);
}

static void seeded_damage_does_no_harm(void **state)
{
    (void)state;
    unsigned seed = 1, noticed = 0, rounds = getenv("FATHOM_SOAK") ? 500000 : 5000;
    for (unsigned round = 0; round < rounds; round++) {
        char *place = ledger.own.extents[0].address +
                      (size_t)rand_r(&seed) % (ledger.own.extents[0].used - 3);
        char saved[4];
        memcpy(saved, place, sizeof saved);
        memset(place, rand_r(&seed) % 2 ? 0xff : rand_r(&seed), 1 + (size_t)rand_r(&seed) % 4);
        struct error *error = read_ledger(&(struct seen){0});
        noticed += error != NULL;
        error_destroy(error);
        memcpy(place, saved, sizeof saved);
    }
    assert_in_range(noticed, rounds / 50, rounds - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_call_counts_up_to_the_end),
        cmocka_unit_test(seeded_damage_does_no_harm),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
