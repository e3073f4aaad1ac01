// The shipped metrics against the two sample reports of IBM's HPM Toolkit, and their readings.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "catalog/catalog.h"

struct recorded {
    const char *name;
    struct reading reading;
};

#define COUNTED(count)                               \
    {                                                \
        .value = (count), .source = READING_HARDWARE \
    }
#define EXACT(count)                              \
    {                                             \
        .value = (count), .source = READING_EXACT \
    }
#define TIMED(seconds)                               \
    {                                                \
        .value = (seconds), .source = READING_KERNEL \
    }

static struct catalog *catalog;

static bool look_up(void *context, const struct term *term, struct reading *reading)
{
    for (const struct recorded *row = context; row->name; row++) {
        if (strcmp(row->name, term->text) == 0) {
            *reading = row->reading;
            return true;
        }
    }
    return false;
}

static struct reading evaluate(const char *name, struct recorded *run)
{
    return catalog_evaluate(catalog, name, look_up, run);
}

static const struct event_set *first_set(void)
{
    const struct event_set *set = NULL;
    assert_null(catalog_find_set(catalog, "1", &set));
    return set;
}

struct hpm_sample {
    long double cycles, instructions, tlb, stores, loads, fpu0, fpu1, fma, wall, clock;
};

static void check_sample(struct hpm_sample raw, const char *const printed[11])
{
    struct recorded run[] = {
        {"cycles", COUNTED(raw.cycles)},
        {"instructions", COUNTED(raw.instructions)},
        {"tlb_misses", COUNTED(raw.tlb)},
        {"stores", COUNTED(raw.stores)},
        {"loads", COUNTED(raw.loads)},
        {"flops", COUNTED(raw.fpu0 + raw.fpu1 + raw.fma)},
        {"fma_operations", COUNTED(raw.fma)},
        {"vector_elements", COUNTED(raw.fpu1)},
        {"wall_seconds", TIMED(raw.wall)},
        {"clock_hz", TIMED(raw.clock)},
        {0},
    };
    const struct event_set *set = first_set();
    assert_int_equal(set->metrics.count, 11);
    for (size_t i = 0; i < set->metrics.count; i++) {
        const struct definition *metric = set->metrics.items[i];
        char line[100];
        snprintf(line, sizeof line, "%s : %.3Lf%s%s", metric->hpm_title,
                 evaluate(metric->name, run).value * metric->hpm_scale,
                 *metric->hpm_unit ? " " : "", metric->hpm_unit);
        assert_string_equal(line, printed[i]);
    }
    long double events[] = {raw.cycles, raw.instructions, raw.tlb,  raw.stores,
                            raw.loads,  raw.fpu0,         raw.fpu1, raw.fma};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_int_equal(evaluate(set->events.items[i], run).value, events[i]);
}

// The second report's cycles over its time in user mode.
#define POWER3_CLOCK (90136692995 / 240.371758281325L)

static void hpmcount_sample(void **state)
{
    (void)state;
    check_sample((struct hpm_sample){5212517, 4244988, 9921, 1094537, 843816, 343, 84, 65, 7.077179,
                                     POWER3_CLOCK},
                 (const char *[]){
                     "Utilization rate : 0.196 %",
                     "Avg number of loads per TLB miss : 85.054",
                     "Load and store operations : 1.938 M",
                     "Instructions per load/store : 2.190",
                     "MIPS : 0.600",
                     "Instructions per cycle : 0.814",
                     "HW Float points instructions per Cycle : 0.000",
                     "Floating point instructions + FMAs : 0.000 M",
                     "Float point instructions + FMA rate : 0.000 Mflip/s",
                     "FMA percentage : 26.423 %",
                     "Computation intensity : 0.000",
                 });
}

static void libhpm_sample(void **state)
{
    (void)state;
    check_sample((struct hpm_sample){90136692995, 84014371208, 210418, 5384970219, 30689881204,
                                     28586822295, 6153407802, 14623630290, 241.366528,
                                     POWER3_CLOCK},
                 (const char *[]){
                     "Utilization rate : 99.588 %",
                     "Avg number of loads per TLB miss : 145851.977",
                     "Load and store operations : 36074.851 M",
                     "Instructions per load/store : 2.329",
                     "MIPS : 348.078",
                     "Instructions per cycle : 0.932",
                     "HW Float points instructions per Cycle : 0.385",
                     "Floating point instructions + FMAs : 49363.860 M",
                     "Float point instructions + FMA rate : 204.518 Mflip/s",
                     "FMA percentage : 59.248 %",
                     "Computation intensity : 1.368",
                 });
}

static struct recorded exact_run[] = {
    {"instructions", EXACT(1000)},
    {"loads", EXACT(300)},
    {"stores", EXACT(100)},
    {"flops", EXACT(900)},
    {"fma_operations", EXACT(400)},
    {"vector_instructions", EXACT(100)},
    {"vector_elements", EXACT(400)},
    {"wall_seconds", TIMED(2)},
    {"user_seconds", TIMED(0.75)},
    {"system_seconds", TIMED(0.25)},
    {"cycles", {.reason = "no PMU", .remedy = "get one"}},
    {"tlb_misses", {.reason = "no PMU", .remedy = "get one"}},
    {0},
};

static void without_a_pmu_three_hpm_metrics_are_absent(void **state)
{
    (void)state;
    array_for_each (metric, &first_set()->metrics) {
        struct reading reading = evaluate((*metric)->name, exact_run);
        if (strstr("loads_per_tlb_miss ipc fp_operations_per_cycle", (*metric)->name)) {
            assert_string_equal(reading.reason, "no PMU");
            assert_string_equal(reading.remedy, "get one");
        } else {
            assert_null(reading.reason);
        }
    }
    assert_true(evaluate("utilization_percent", exact_run).value == 50);
    assert_int_equal(evaluate("utilization_percent", exact_run).source, READING_KERNEL);
}

static void vector_metrics(void **state)
{
    (void)state;
    assert_true(evaluate("avg_vector_length", exact_run).value == 4);
    assert_float_equal(evaluate("vector_op_percent", exact_run).value, 100.0 * 400 / 1300, 1e-5);
}

static void a_metric_is_as_certain_as_its_least_certain_input(void **state)
{
    (void)state;
    assert_int_equal(evaluate("mflops", exact_run).source, READING_EXACT);
    assert_false(evaluate("mflops", exact_run).estimate);
    struct recorded run[] = {
        {"instructions", {.value = 6, .source = READING_SAMPLED}},
        {"cycles", {.value = 3, .source = READING_HARDWARE, .estimate = true}},
        {0},
    };
    assert_int_equal(evaluate("ipc", run).source, READING_SAMPLED);
    assert_true(evaluate("ipc", run).estimate);
}

static void zero_over_zero_is_absent(void **state)
{
    (void)state;
    struct recorded run[] = {{"flops", EXACT(0)}, {"fma_operations", EXACT(0)}, {0}};
    assert_string_equal(evaluate("fma_percent", run).reason, "undefined, since flops is zero");
}

static void the_largest_count_stays_exact(void **state)
{
    (void)state;
    struct recorded run[] = {{"loads", EXACT(UINT64_MAX - 1)}, {"stores", EXACT(1)}, {0}};
    assert_true((uint64_t)evaluate("loads_and_stores", run).value == UINT64_MAX);
}

static void power_events_by_number(void **state)
{
    (void)state;
    static const unsigned pairs[][2] = {{5, 12}, {0, 1}, {7, 0},  {2, 9},
                                        {3, 5},  {4, 5}, {1, 35}, {6, 9}};
    const struct definition *event;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_null(catalog_find_power_event(catalog, pairs[i][0], pairs[i][1], &event));
        assert_string_equal(event->name, first_set()->events.items[i]);
    }
    struct error *error = catalog_find_power_event(catalog, 1, 99, &event);
    assert_non_null(strstr(error->message, "35 PM_FPU1_CMPL"));
    error_destroy(error);
    assert_non_null(strstr(evaluate("PM_LSU_IDLE", exact_run).reason, "no counterpart"));
}

int main(void)
{
    if (catalog_load_folders((const char *[]){FATHOM_SOURCE_DIR "/data"}, 1, &catalog))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hpmcount_sample),
        cmocka_unit_test(libhpm_sample),
        cmocka_unit_test(without_a_pmu_three_hpm_metrics_are_absent),
        cmocka_unit_test(vector_metrics),
        cmocka_unit_test(a_metric_is_as_certain_as_its_least_certain_input),
        cmocka_unit_test(zero_over_zero_is_absent),
        cmocka_unit_test(the_largest_count_stays_exact),
        cmocka_unit_test(power_events_by_number),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_destroy(catalog);
    return failures;
}
