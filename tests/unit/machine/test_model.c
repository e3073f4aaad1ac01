// The self-check's verdicts, and the causes that it suggests.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "machine/model.h"

#define ELEMENTS 1e9
#define ARRAY_BYTES (8 * ELEMENTS)

static struct arena arena;

struct verdicts {
    struct check reads, writes;
};

static struct verdicts judge(bool streaming, double arrays_read, double arrays_written,
                             unsigned channels)
{
    const struct stream_traffic traffic = {
        .total_bytes = reading_of((arrays_read + arrays_written) * ARRAY_BYTES, READING_HARDWARE),
        .read_bytes = arrays_read * ARRAY_BYTES,
        .write_bytes = arrays_written * ARRAY_BYTES,
        .split = true,
        .channels = channels,
    };
    check_list checks = {0};
    model_check_traffic((struct stream_work){ELEMENTS, streaming}, &traffic, &arena, &checks);
    struct verdicts verdicts = {checks.items[0], checks.items[1]};
    array_deinit(&checks);
    return verdicts;
}

static void assert_both_fail(struct verdicts verdicts, const char *cause)
{
    assert_false(verdicts.reads.passed || verdicts.writes.passed);
    assert_non_null(strstr(verdicts.reads.cause, cause));
    assert_non_null(strstr(verdicts.writes.cause, cause));
}

static void the_usual_excess_passes_and_more_does_not(void **state)
{
    (void)state;
    for (int streaming = 0; streaming < 2; streaming++) {
        double reads = streaming ? 6 : 10;
        struct verdicts usual = judge(streaming, reads * 1.03, 4 * 1.01, 4);
        assert_true(usual.reads.passed && usual.writes.passed);
        assert_both_fail(judge(streaming, reads * 1.05, 4 * 1.03, 4), "other programs");
    }
}

static void a_missing_channel_is_found_among_any_number(void **state)
{
    (void)state;
    for (unsigned all = 2; all <= 24; all++) {
        double seen = (all - 1.0) / all;
        assert_both_fail(judge(true, 6 * seen, 4 * seen, all - 1), "missing channel");
        assert_non_null(strstr(judge(false, 10.3 * seen, 4.04 * seen, all - 1).writes.cause,
                               "missing channel"));
    }
}

static void a_wrong_scale_is_found(void **state)
{
    (void)state;
    assert_both_fail(judge(true, 6.18 / 16, 4.04 / 16, 4), "16 times too small");
    assert_both_fail(judge(false, 10.3 * 16, 4.04 * 16, 4), "16 times too large");
}

static void a_cpu_that_skips_reads_is_not_blamed_on_channels(void **state)
{
    (void)state;
    struct verdicts verdicts = judge(false, 7.5, 4, 3);
    assert_true(verdicts.writes.passed && !verdicts.reads.passed);
    assert_non_null(strstr(verdicts.reads.cause, "overwrite whole"));
}

static void counts_have_the_tolerance_of_their_source(void **state)
{
    (void)state;
    const struct stream_work work = {ELEMENTS, false};
    const struct reading flops[] = {
        reading_of(4.04 * ELEMENTS, READING_HARDWARE), reading_of(4.04 * ELEMENTS, READING_EXACT),
        reading_of(3 * ELEMENTS, READING_HARDWARE), reading_absent("no PMU", NULL)};
    check_list checks = {0};
    for (size_t i = 0; i < COUNT_OF(flops); i++)
        model_check_count(work, "flops", flops[i], &arena, &checks);
    assert_true(checks.items[0].passed && check_has_failed(&checks.items[1]));
    assert_non_null(strstr(checks.items[2].cause, "FMA"));
    assert_false(checks.items[3].passed || check_has_failed(&checks.items[3]));
    array_deinit(&checks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_excess_passes_and_more_does_not),
        cmocka_unit_test(a_missing_channel_is_found_among_any_number),
        cmocka_unit_test(a_wrong_scale_is_found),
        cmocka_unit_test(a_cpu_that_skips_reads_is_not_blamed_on_channels),
        cmocka_unit_test(counts_have_the_tolerance_of_their_source),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_deinit(&arena);
    return failures;
}
