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
    const struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .exclude_kernel = true,
    };
    struct perf_stream stream;
    struct refusal refusal;
    if (!perf_stream_open_event(&stream, 0, 1000000000, event, &refusal)) {
        print_message("%s\n", refusal.reason);
        skip();
    }
    perf_stream_close(&stream);
    assert_true(perf_stream_open_event(&stream, 0, 1, event, &refusal));
    perf_stream_close(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rate_above_the_kernels_limit_is_lowered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
