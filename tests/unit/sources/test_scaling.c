// From made-up counter values to readings, on CPUs that this machine need not be.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sources/scaling.h"

enum {
    P_CORE = 4, // the PMUs' types
    E_CORE = 10,
    RUN_NS = 1000,
};

static struct catalog *catalog;

struct machine {
    struct cores cores;
    struct plan plan;
    struct counter counters[32];
};

static struct machine machine;

static void add_kind(const char *identity, const char *pmu, uint32_t type, const char *cpus)
{
    struct cores *cores = &machine.cores;
    if (cores->kinds.count == 0)
        assert_null(cpu_mappings_init(&cores->mappings, catalog));
    *array_push(&cores->kinds) = (struct core_kind){
        .pmu = pmu,
        .type = type,
        .cpus = cpus,
        .hybrid = cpus,
        .mapping = cpu_mappings_match(&cores->mappings, identity, pmu),
    };
    machine.plan = (struct plan){.catalog = catalog, .cores = cores};
}

// Every event of that kind of core has counted nothing, for all of the time spent there.
static void spend(uint32_t type, uint64_t ns)
{
    for (size_t i = 0; i < machine.plan.events.count; i++)
        if (machine.plan.events.items[i].kind->type == type)
            machine.counters[i].raw = (struct perf_count){0, RUN_NS, ns};
}

static void want(const char *quantity)
{
    assert_null(plan_add_quantity(&machine.plan, catalog_find(catalog, quantity)));
    spend(P_CORE, RUN_NS);
}

static size_t index_of(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < machine.plan.events.count; i++) {
        const struct perf_event_attr *attr = &machine.plan.events.items[i].attr;
        if (attr->type == type && attr->config == config)
            return i;
    }
    fail_msg("the plan has no event %u:%lx", type, config);
    return 0;
}

static struct perf_count *raw_of(uint32_t type, uint64_t config)
{
    return &machine.counters[index_of(type, config)].raw;
}

static struct reading reading(const char *name)
{
    return measure_reading(&machine.plan, plan_find(&machine.plan, name), machine.counters);
}

static int forget_machine(void **state)
{
    (void)state;
    plan_deinit(&machine.plan);
    cores_deinit(&machine.cores);
    machine = (struct machine){0};
    return 0;
}

static void intel_flops_are_lanes_times_instructions(void **state)
{
    (void)state;
    add_kind("intel-06-6a", "cpu", P_CORE, NULL);
    machine.plan.splits = true;
    want("flops");
    want("flops_dp");
    want("flops_sp");
    assert_int_equal(machine.plan.events.count, 8);
    // The mask's bits go through scalar, 128, 256 and 512 bits, each double and then single.
    for (unsigned bit = 0; bit < 8; bit++) {
        unsigned element_bits = bit % 2 ? 32 : 64;
        unsigned lanes = bit < 2 ? 1 : (64U << bit / 2) / element_bits;
        uint64_t config = 0x100U << bit | 0xc7;
        spend(P_CORE, RUN_NS);
        raw_of(P_CORE, config)->count = 7;
        assert_int_equal(reading("flops").value, 7 * lanes);
        assert_int_equal(reading(bit % 2 ? "flops_sp" : "flops_dp").value, 7 * lanes);
        assert_int_equal(reading(bit % 2 ? "flops_dp" : "flops_sp").value, 0);
        assert_true(reading("flops").estimate);
        assert_int_equal(reading("flops").source, READING_HARDWARE);

        double weight;
        assert_true(part_weight(plan_find(&machine.plan, "flops")->parts.items,
                                index_of(P_CORE, config), &weight));
        assert_true(weight == lanes);
    }
}

// An instruction counts in each event that has its bit of the mask.
static long double after_one_instruction(const char *identity, const char *quantity, bool splits,
                                         unsigned bit)
{
    forget_machine(NULL);
    add_kind(identity, "cpu", P_CORE, NULL);
    machine.plan.splits = splits;
    want(quantity);
    assert_true(splits || machine.plan.events.count <= 5);
    for (size_t i = 0; i < machine.plan.events.count; i++)
        machine.counters[i].raw.count = machine.plan.events.items[i].attr.config >> (8 + bit) & 1;
    return reading(quantity).value;
}

static void merged_masks_count_the_same_in_at_most_five_events(void **state)
{
    (void)state;
    const char *cpus[] = {"intel-06-9e", "intel-06-ad", "intel-06-af"};
    const char *quantities[] = {"flops", "flops_scalar", "fp_instructions", "vector_instructions",
                                "vector_elements"};
    for (size_t cpu = 0; cpu < COUNT_OF(cpus); cpu++)
        for (size_t i = 0; i < (cpu < 2 ? COUNT_OF(quantities) : 1); i++)
            for (unsigned bit = 0; bit < 8; bit++)
                assert_int_equal(after_one_instruction(cpus[cpu], quantities[i], false, bit),
                                 after_one_instruction(cpus[cpu], quantities[i], true, bit));
}

static void a_multiplexed_count_is_scaled_and_marked(void **state)
{
    (void)state;
    add_kind("amd-19-11", "cpu", P_CORE, NULL);
    want("flops");
    *raw_of(P_CORE, 0x1f03) = (struct perf_count){UINT64_C(1) << 60, RUN_NS, RUN_NS / 4};
    assert_int_equal(reading("flops").value, UINT64_C(1) << 62);
    assert_true(reading("flops").estimate);

    raw_of(P_CORE, 0x1f03)->running_ns = 0;
    assert_non_null(strstr(reading("flops").reason, "no counter was ever free"));
}

static void one_refused_event_leaves_no_part_of_a_sum(void **state)
{
    (void)state;
    add_kind("intel-06-9e", "cpu", P_CORE, NULL);
    want("flops");
    want("flops_dp");
    machine.counters[index_of(P_CORE, 0x20c7)].refusal = refusal_busy;
    assert_string_equal(reading("flops").reason, refusal_busy.reason);
    assert_null(reading("flops_dp").reason);
}

static void alder_lake(void)
{
    add_kind("intel-06-97", "cpu_atom", E_CORE, "16-23");
    add_kind("intel-06-97", "cpu_core", P_CORE, "0-15");
    want("flops");
    want("loads");
}

static void flops_are_absent_once_an_e_core_has_run(void **state)
{
    (void)state;
    alder_lake();
    spend(E_CORE, 0);
    raw_of(P_CORE, 0x18c7)->count = 5;
    assert_int_equal(reading("flops").value, 20);

    spend(E_CORE, 1);
    assert_non_null(strstr(reading("flops").reason, "cpu_atom"));
    assert_non_null(strstr(reading("flops").remedy, "taskset -c 0-15"));
}

static void each_kind_of_core_is_scaled_to_its_own_time(void **state)
{
    (void)state;
    alder_lake();
    index_of(PERF_TYPE_HARDWARE, (uint64_t)E_CORE << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    spend(P_CORE, 600);
    spend(E_CORE, 400);
    raw_of(P_CORE, 0x81d0)->count = 60;
    raw_of(E_CORE, 0x81d0)->count = 10;
    assert_int_equal(reading("loads").value, 70);
    assert_false(reading("loads").estimate);

    raw_of(E_CORE, 0x81d0)->running_ns = 100;
    assert_int_equal(reading("loads").value, 100);
    assert_true(reading("loads").estimate);
}

int main(void)
{
    if (catalog_load_folders((const char *[]){FATHOM_SOURCE_DIR "/data"}, 1, &catalog))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(intel_flops_are_lanes_times_instructions, forget_machine),
        cmocka_unit_test_teardown(merged_masks_count_the_same_in_at_most_five_events,
                                  forget_machine),
        cmocka_unit_test_teardown(a_multiplexed_count_is_scaled_and_marked, forget_machine),
        cmocka_unit_test_teardown(one_refused_event_leaves_no_part_of_a_sum, forget_machine),
        cmocka_unit_test_teardown(flops_are_absent_once_an_e_core_has_run, forget_machine),
        cmocka_unit_test_teardown(each_kind_of_core_is_scaled_to_its_own_time, forget_machine),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_destroy(catalog);
    return failures;
}
