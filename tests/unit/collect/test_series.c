#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "collect/series/series.h"

#define STEP_NS UINT64_C(50000000)

static double time_in(const struct series_stretch *stretch, enum series_time kind, uint64_t first,
                      uint64_t end)
{
    double ns = 0;
    array_for_each (time, &stretch->times[kind])
        ns += time->place >= first && time->place < end ? time->ns : 0;
    return ns;
}

// A third of the time is in one place, and the rest spread over a function of 100,000.
static void a_long_run_stays_small_and_keeps_its_shares(void **state)
{
    (void)state;
    const uint64_t steps = 100000;
    struct series series = {0};
    srandom(1);
    for (uint64_t step = 1; step <= steps; step++) {
        series_extend(&series, step * STEP_NS);
        series_add_count(&series, 0, (double)step, "exact");
        uint64_t place = step % 3 ? 1000 + (uint64_t)random() % 100000 : 1;
        series_add_time(&series, SERIES_ON_CPU, (struct place_time){place, STEP_NS},
                        step * STEP_NS);
        assert_in_range(series.stretches.count, MIN_OF(step, SERIES_MOST_STRETCHES / 2),
                        SERIES_MOST_STRETCHES);
    }
    double count = 0;
    uint64_t reached_ns = 0, shortest_ns = UINT64_MAX, longest_ns = 0;
    array_for_each (stretch, &series.stretches) {
        uint64_t length_ns = stretch->end_ns - stretch->start_ns;
        assert_int_equal(stretch->start_ns, reached_ns);
        reached_ns = stretch->end_ns;
        count += stretch->counts[0];
        assert_in_range(stretch->times[SERIES_ON_CPU].capacity, 1, 2 * SERIES_MOST_PLACES);
        if (reached_ns == steps * STEP_NS)
            break;
        shortest_ns = MIN_OF(shortest_ns, length_ns);
        longest_ns = MAX_OF(longest_ns, length_ns);
        assert_float_equal(time_in(stretch, SERIES_ON_CPU, 0, UINT64_MAX) / (double)length_ns, 1,
                           1e-3);
        assert_float_equal(time_in(stretch, SERIES_ON_CPU, 1, 2) / (double)length_ns, 1.0 / 3,
                           0.06);
    }
    assert_int_equal(count, steps * (steps + 1) / 2);
    assert_in_range(longest_ns, shortest_ns, 2 * shortest_ns);
    series_deinit(&series);
}

static void a_wait_reaches_back_to_where_it_began(void **state)
{
    (void)state;
    static const double expected[] = {0, 0.25, 1, 0.5, 0};
    struct series series = {0};
    for (uint64_t step = 1; step <= COUNT_OF(expected); step++)
        series_extend(&series, step * STEP_NS);
    series_add_time(&series, SERIES_BLOCKED, (struct place_time){7, 1.75 * STEP_NS},
                    7 * STEP_NS / 2);
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_float_equal(time_in(&series.stretches.items[i], SERIES_BLOCKED, 7, 8) / STEP_NS,
                           expected[i], 1e-6);
    series_deinit(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_stays_small_and_keeps_its_shares),
        cmocka_unit_test(a_wait_reaches_back_to_where_it_began),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
