// Noise, signal and uneven channels.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/traffic.h"
#include "base/cleanup.h"

// Cache lines that a user counted on a two-socket Haswell, around a small matrix product.
static const double puzzling_lines[] = {727, 1341, 763, 1336, 67062, 3382, 66813, 3463};
#define PUZZLING_BYTES (64 * 144887.0)

static void assert_judged(const double *lines, double times, double most,
                          enum noise_verdict verdict, bool uneven)
{
    CLEANUP(machine_traffic_deinit) struct machine_traffic source = {0};
    for (int i = 0; i < 8; i++)
        *array_push(&source.channels) = (struct channel_traffic){
            .socket = i / 4, .channel = i % 4, .seconds = 1, .total_bytes = 64 * times * lines[i]};
    if (most > 0)
        *array_push(&source.background) =
            (struct background_point){.cpus = 1, .seconds = 1, .least = most / 2, .most = most};
    CLEANUP(traffic_deinit) struct memory_traffic traffic;
    traffic_init(&traffic, &source, 1);
    assert_int_equal(traffic.verdict, verdict);
    assert_int_equal(traffic.sockets.count, 2);
    assert_int_equal(traffic.sockets.items[1].uneven, uneven);
}

static void small_numbers_are_noise_however_uneven(void **state)
{
    (void)state;
    assert_judged(puzzling_lines, 1, PUZZLING_BYTES, VERDICT_NOISE, false);
    assert_judged(puzzling_lines, 100, PUZZLING_BYTES, VERDICT_SIGNAL, true);
    assert_judged(puzzling_lines, 100, 0, VERDICT_NONE, false);
}

static void neither_the_background_nor_an_empty_channel_makes_channels_uneven(void **state)
{
    (void)state;
    assert_judged((double[]){1, 1, 1, 1, 2, 1, 1, 1}, 1e5, PUZZLING_BYTES, VERDICT_SIGNAL, false);
    assert_judged((double[]){1, 1, 1, 1, 1, 0, 1, 0}, 1e9, PUZZLING_BYTES, VERDICT_SIGNAL, false);
}

static void the_range_is_that_of_the_neighbouring_loads(void **state)
{
    (void)state;
    CLEANUP(background_deinit) background points = {0};
    for (unsigned cpus = 1; cpus <= 16; cpus *= 4)
        for (int seconds = 1; seconds <= 100; seconds *= 10)
            *array_push(&points) = (struct background_point){.cpus = cpus,
                                                             .seconds = seconds,
                                                             .least = 100.0 * cpus / seconds,
                                                             .most = 200.0 * cpus / seconds};
    struct background_range between = background_at(&points, 2.5, 30);
    assert_true(between.least == 1 && between.most == 80);
    struct background_range beyond = background_at(&points, 64, 1e4);
    assert_true(beyond.least == 16 && beyond.most == 32);
    struct background_range any_cpus = background_at(&points, NAN, 10);
    assert_true(any_cpus.least == 10 && any_cpus.most == 320);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_numbers_are_noise_however_uneven),
        cmocka_unit_test(neither_the_background_nor_an_empty_channel_makes_channels_uneven),
        cmocka_unit_test(the_range_is_that_of_the_neighbouring_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
