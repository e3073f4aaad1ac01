// Pinned software events stand in for those of a PMU.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>

#include "sources/bank.h"

enum {
    SPELL_NS = 20000000
};

static uint64_t cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void work_and_read(struct bank *bank)
{
    for (uint64_t end = cpu_ns() + SPELL_NS; cpu_ns() < end;)
        continue;
    bank_read(bank);
}

static void a_pinned_event_that_stops_is_known_to_have_missed_time(void **state)
{
    (void)state;
    struct planned_event events[2];
    for (size_t i = 0; i < COUNT_OF(events); i++)
        events[i] = (struct planned_event){
            .attr = {.size = sizeof events->attr,
                     .type = PERF_TYPE_SOFTWARE,
                     .config = PERF_COUNT_SW_PAGE_FAULTS,
                     .exclude_kernel = true},
            .clock = NO_EVENT,
            .pinned = true,
        };
    struct plan plan = {.events = {.items = events, .count = COUNT_OF(events)}};
    struct bank bank;
    bank_init(&bank, &plan, 0, BANK_RUNNING);
    const struct counter *first = bank.counters.items;
    if (first->refusal.reason) {
        print_message("%s\n", first->refusal.reason);
        bank_deinit(&bank);
        skip();
    }
    work_and_read(&bank);
    array_for_each (counter, &bank.counters)
        assert_int_equal(counter->raw.enabled_ns, counter->raw.running_ns);

    // This stops its clocks, as the loss of its counter does.
    assert_int_equal(ioctl(first->fd, PERF_EVENT_IOC_DISABLE, 0), 0);
    work_and_read(&bank);
    assert_true(first[0].raw.enabled_ns > first[0].raw.running_ns + SPELL_NS / 2);
    assert_int_equal(first[1].raw.enabled_ns, first[1].raw.running_ns);
    bank_deinit(&bank);
}

static const char *reason_after_adding(int number)
{
    struct counter counted = {.raw = {1, 1, 1}};
    struct counter refused = {.refusal = perf_explain(number, &(struct perf_event_attr){0})};
    bank_add(&(struct bank){.counters = {.items = &counted, .count = 1}},
             &(struct bank){.counters = {.items = &refused, .count = 1}});
    return counted.refusal.reason;
}

static void a_sum_that_lacks_a_living_thread_is_absent(void **state)
{
    (void)state;
    assert_non_null(reason_after_adding(EMFILE));
    assert_null(reason_after_adding(ESRCH));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pinned_event_that_stops_is_known_to_have_missed_time),
        cmocka_unit_test(a_sum_that_lacks_a_living_thread_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
