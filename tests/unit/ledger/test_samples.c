// A ring's writer against its reader, with a made-up stack whose every word tells its address.

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "ledger/reader/samples.h"

#define STACK_END UINT64_C(0x7000000000)
#define LEDGER_NAME "1-1-0" LEDGER_SUFFIX

struct fixture {
    char folder[32];
    int folder_fd;
    struct ledger ledger;
    struct sample_ring *ring;
    struct ledger_reader reader;
    struct sample_reader samples;
    uint64_t written;
    uint64_t visited;
    uint64_t last_time;
    uint64_t wanted; // an address that the visitor needs, or 0
    bool had_wanted;
};

static size_t copy_made_up_stack(void *to, uint64_t from, size_t size)
{
    size = from < STACK_END ? MIN_OF(size, STACK_END - from) : 0;
    for (size_t i = 0; i < size / sizeof from; i++)
        ((uint64_t *)to)[i] = ~(from + i * sizeof from);
    return size;
}

static int set_up(void **state)
{
    struct fixture *f = *state = memory_zeroed(1, sizeof *f);
    memcpy(f->folder, "/tmp/fathom-ring-XXXXXX", sizeof "/tmp/fathom-ring-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    f->folder_fd = open(f->folder, O_RDONLY);
    assert_int_equal(ledger_create(&f->ledger, f->folder, &(struct ledger_identity){1, 0, 1, 0, 0},
                                   LEDGER_MODE_NATIVE, (uint64_t)getpagesize()),
                     0);
    struct ledger_slot *slot = ledger_append(&f->ledger, LEDGER_RECORD_SLOT, sizeof *slot);
    uint64_t offset;
    void *area = ledger_map_area(&f->ledger, NULL, SAMPLE_AREA_SIZE, &offset);
    f->ring = sample_ring_init(&f->ledger, slot, area, offset);
    ledger_publish(&f->ledger);
    assert_null(ledger_reader_init(&f->reader, f->folder_fd, LEDGER_NAME));
    assert_null(ledger_reader_refresh(&f->reader));
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    ledger_reader_deinit(&f->reader);
    munmap(f->ring, SAMPLE_AREA_SIZE);
    ledger_unmap(&f->ledger);
    unlinkat(f->folder_fd, LEDGER_NAME, 0);
    close(f->folder_fd);
    rmdir(f->folder);
    free(f);
    return 0;
}

static void write_sample(struct fixture *f, uint64_t depth)
{
    struct sample sample = {.time_ns = ++f->written};
    sample.registers[SAMPLE_STACK_POINTER] = STACK_END - depth;
    sample_ring_write(f->ring, &f->ledger, &sample, copy_made_up_stack, NULL, 0);
}

static bool check_sample(void *context, const struct stack_sample *sample)
{
    struct fixture *f = context;
    uint64_t word, pointer = sample->sample.registers[SAMPLE_STACK_POINTER];
    assert_true(sample->sample.time_ns > f->last_time);
    assert_int_equal(sample->after_gap, sample->sample.time_ns != f->last_time + 1);
    assert_true(stack_sample_read(sample, pointer, &word));
    for (uint64_t at = pointer; stack_sample_read(sample, at, &word); at += 504)
        assert_int_equal(word, ~at);
    f->had_wanted = stack_sample_read(sample, f->wanted, &word) && word == ~f->wanted;
    if (f->wanted)
        sample_reader_hint_address(&f->samples, sample, f->wanted);
    f->last_time = sample->sample.time_ns;
    f->visited++;
    return true;
}

static struct error *drain(struct fixture *f, sample_visitor *visit)
{
    return sample_reader_drain(&f->samples, &f->reader, f->reader.slots.items, visit, f);
}

// Sometimes leaves samples behind, so that the ring wraps.
static bool check_most_samples(void *context, const struct stack_sample *sample)
{
    return random() % 8 && check_sample(context, sample);
}

static void every_sample_is_read_or_counted_as_lost(void **state)
{
    struct fixture *f = *state;
    srandom(1);
    for (int round = 0; round < 1000; round++) {
        for (long n = random() % (round % 50 ? 6 : 400); n > 0; n--)
            write_sample(f, 8 + (uint64_t)(random() % 6000) * 8);
        assert_null(drain(f, round % 10 ? check_most_samples : check_sample));
    }
    assert_null(drain(f, check_sample));
    assert_true(f->samples.lost > 0);
    assert_int_equal(f->visited + f->samples.lost, f->written);
}

static void a_ring_that_is_drained_stays_small(void **state)
{
    struct fixture *f = *state;
    for (int round = 0; round < 1000; round++) {
        write_sample(f, 2000);
        assert_null(drain(f, check_sample));
    }
    assert_int_equal(f->visited, 1000);
    assert_in_range(f->ring->committed, 1, MAX_OF(8192, getpagesize()));
}

static void a_hint_brings_a_far_frame(void **state)
{
    struct fixture *f = *state;
    f->wanted = STACK_END - 4096;
    for (int round = 0; round < 2; round++) {
        write_sample(f, 5 << 20);
        assert_null(drain(f, check_sample));
        assert_int_equal(f->had_wanted, round);
    }
}

static bool read_every_window(void *context, const struct stack_sample *sample)
{
    for (size_t i = 0; i < sample->window_count; i++) {
        const struct stack_window *window = &sample->windows[i];
        stack_sample_read(sample, window->address + window->size - 8,
                          &((struct fixture *)context)->wanted);
    }
    return true;
}

static void damage_is_found_and_does_no_harm(void **state)
{
    struct fixture *f = *state;
    int found = 0;
    srandom(2);
    for (int round = 0; round < 3000; round++) {
        *f->ring = (struct sample_ring){.committed = f->ring->committed};
        f->samples = (struct sample_reader){0};
        write_sample(f, 16);
        write_sample(f, 16);
        // The collector never reads the trail.
        size_t at = (size_t)random() % 100 * 8;
        at += at >= offsetof(struct sample_ring, feedback.trail) ? sizeof(struct sample_trail) : 0;
        ((uint64_t *)f->ring)[at / 8] = (uint64_t)random() >> random() % 32 << random() % 40;
        struct error *error = drain(f, read_every_window);
        found += error != NULL;
        error_destroy(error);
        f->ring->committed = (uint64_t)getpagesize();
    }
    assert_true(found > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_sample_is_read_or_counted_as_lost, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_ring_that_is_drained_stays_small, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hint_brings_a_far_frame, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_is_found_and_does_no_harm, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
