// A software event stands in for one on a PMU.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collect/sampling/perf_stream.h"

static void a_rate_above_the_kernels_limit_is_lowered(void **state)
{
    (void)state;
    const struct counter_term term = {.attr = {
                                          .type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_PAGE_FAULTS,
                                          .exclude_kernel = true,
                                      }};
    struct perf_stream stream;
    struct refusal refusal;
    if (!perf_stream_open_event(&stream, 0, 1000000000, &term, &refusal)) {
        print_message("%s\n", refusal.reason);
        skip();
    }
    perf_stream_close(&stream);
    assert_true(perf_stream_open_event(&stream, 0, 1, &term, &refusal));
    perf_stream_close(&stream);
}

static void add_events(void *sum, const struct perf_sample *sample)
{
    *(double *)sum += sample->events;
}

// Replays a ring whose event counts 1000 for each sample, in 10 ms on a counter.
static double events_after_pauses(uint64_t longest_wait_ns, uint64_t first_ms, uint64_t second_ms)
{
    const uint64_t ms = 1000000;
    struct record {
        struct perf_event_header header;
        uint64_t pc, time_ns, count, enabled_ns, running_ns;
    };
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, sizeof(struct record)};
    struct ring {
        struct perf_event_mmap_page page;
        struct record records[2];
    } ring = {
        {.data_offset = offsetof(struct ring, records),
         .data_size = sizeof ring.records,
         .data_head = sizeof ring.records},
        {{header, 1, 1, 1000, (10 + first_ms) * ms, 10 * ms},
         {header, 1, 2, 2000, (20 + first_ms + second_ms) * ms, 20 * ms}},
    };
    double sum = 0;
    perf_stream_drain(&(struct perf_stream){.page = &ring.page, .longest_wait_ns = longest_wait_ns},
                      add_events, &sum);
    return sum;
}

static void turns_are_made_up_for_but_not_a_stay_on_another_kind_of_core(void **state)
{
    (void)state;
    const uint64_t round_ns = 50000000;
    assert_int_equal(events_after_pauses(round_ns, 10, 30), 2000 + 4000);
    assert_int_equal(events_after_pauses(round_ns, 0, 1000), 2000);
    // Where no event waits, the shortest pause is a stay; with one kind of core, none is.
    assert_int_equal(events_after_pauses(0, 10, 30), 2000);
    assert_int_equal(events_after_pauses(UINT64_MAX, 0, 1000), 1000 + 101000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_above_the_kernels_limit_is_lowered),
        cmocka_unit_test(turns_are_made_up_for_but_not_a_stay_on_another_kind_of_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
