// When a kept calibration is measured again, and that every kernel has its figure.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <cmocka.h>

#include "base/files.h"
#include "machine/calibration/calibrate.h"
#include "machine/calibration/topology.h"
#include "machine/calibration/x86_kernels.h"
#include "sources/machine_cache.h"

enum {
    HOUR = 3600
};

static char folder[] = "/tmp/fathom-test-XXXXXX";

// No measurement finds a system call as slow as this one's.
static struct cached_calibration kept_since(int seconds, bool disturbed)
{
    return (struct cached_calibration){
        .figures = {.cores = 1,
                    .cpus = calibration_cpu_count(false),
                    .system_call_ns = 1e9,
                    .page_fault_ns = 1e-3,
                    .disturbed = disturbed},
        .measured_unix = time(NULL) - seconds,
        .attempts = 1,
        .finished = true,
    };
}

static struct calibration obtain_after(struct cached_calibration kept)
{
    assert_null(machine_cache_write_calibration(&kept));
    struct calibration found;
    calibration_obtain((struct calibration_request){.may_measure = true}, &found);
    return found;
}

static void test_an_undisturbed_or_recent_one_is_kept(void **state)
{
    (void)state;
    assert_true(obtain_after(kept_since(10000 * HOUR, false)).system_call_ns == 1e9);
    assert_true(obtain_after(kept_since(HOUR / 2, true)).system_call_ns == 1e9);
    struct cached_calibration often_tried = kept_since(10 * HOUR, true);
    often_tried.attempts = 3;
    assert_true(obtain_after(often_tried).system_call_ns == 1e9);
}

static void test_a_disturbed_one_is_improved_later(void **state)
{
    (void)state;
    struct calibration found = obtain_after(kept_since(2 * HOUR, true));
    assert_true(found.system_call_ns < 1e6);
    assert_true(found.page_fault_ns == 1e-3);
    struct cached_calibration kept;
    assert_true(machine_cache_read_calibration(&kept));
    assert_int_equal(kept.attempts, 2);
}

static void test_every_kernel_names_figures_that_exist(void **state)
{
    (void)state;
#ifdef __x86_64__
    struct calibration found = {0};
    assert_string_equal(timing_kernels[0].figure, "integer.latency");
    for (const struct timing_kernel *kernel = timing_kernels; kernel < timing_kernels_end;
         kernel++) {
        assert_true(!*kernel->less || *calibration_find(&found, kernel->less) > 0);
        assert_non_null(calibration_find(&found, kernel->figure));
        *calibration_find(&found, kernel->figure) = 1;
    }
#endif
}

int main(void)
{
    if (!mkdtemp(folder) || setenv("FATHOM_CACHE_DIR", folder, 1) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_undisturbed_or_recent_one_is_kept),
        cmocka_unit_test(test_a_disturbed_one_is_improved_later),
        cmocka_unit_test(test_every_kernel_names_figures_that_exist),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(folder);
    return failed;
}
