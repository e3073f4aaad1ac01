#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/memory.h"
#include "collect/checkpoint_schedule.h"

#define MS UINT64_C(1000000)
#define SECONDS (1000 * MS)

// Follows a run in which each checkpoint takes `cost_ns`, and gives their number. The worst moment
// for a kill is just before a checkpoint is finished.
static int follow_run(uint64_t length_ns, uint64_t cost_ns)
{
    struct checkpoint_schedule schedule = checkpoint_schedule_create(0);
    uint64_t saved_ns = 0, finished_ns = 0;
    for (int count = 0;; count++) {
        uint64_t next_ns = checkpoint_schedule_next(&schedule, count ? cost_ns : 0);
        uint64_t begun_ns = MAX_OF(next_ns, finished_ns);
        if (begun_ns >= length_ns)
            return count;
        checkpoint_schedule_advance(&schedule, begun_ns);
        finished_ns = begun_ns + cost_ns;
        assert_true(finished_ns <= 5 * SECONDS || finished_ns <= 2 * saved_ns);
        assert_true(begun_ns - saved_ns <= 300 * SECONDS);
        saved_ns = begun_ns;
    }
}

static void half_of_any_run_of_over_five_seconds_is_saved(void **state)
{
    (void)state;
    for (uint64_t cost_ns = 0; cost_ns <= 1500 * MS; cost_ns += 50 * MS)
        follow_run(SECONDS * 3600 * 24, cost_ns);
}

static void checkpoints_are_few(void **state)
{
    (void)state;
    assert_int_equal(follow_run(3 * SECONDS, 100 * MS), 0);
    assert_int_equal(follow_run(5 * SECONDS, 100 * MS), 1);
    assert_in_range(follow_run(3600 * SECONDS, 100 * MS), 12, 21);
}

static void a_chosen_interval_is_kept(void **state)
{
    (void)state;
    struct checkpoint_schedule schedule = checkpoint_schedule_create(60 * SECONDS);
    assert_int_equal(checkpoint_schedule_next(&schedule, 0), 60 * SECONDS);
    checkpoint_schedule_advance(&schedule, 61 * SECONDS);
    assert_int_equal(checkpoint_schedule_next(&schedule, SECONDS), 121 * SECONDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_of_any_run_of_over_five_seconds_is_saved),
        cmocka_unit_test(checkpoints_are_few),
        cmocka_unit_test(a_chosen_interval_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
