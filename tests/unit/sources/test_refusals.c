// What the error numbers of perf_event_open(2) are taken to mean, on a replayed Arm machine.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "sources/perf_open.h"
#include "sources/sysfs.h"

enum {
    CORE_TYPE = 8
};

static char root[] = "/tmp/fathom-refusals-XXXXXX";

static void describe_pmu(const char *name, const char *text)
{
    CLEANUP_FREE char *path = text_format("%s/" SYSFS_PMUS "/armv8_pmuv3_0/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    CLEANUP_FCLOSE FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0);
}

static int replay(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(root));
    describe_pmu("type", "8");
    describe_pmu("cpus", "0-3");
    return setenv("FATHOM_SYSFS_ROOT", root, true);
}

static int forget(void **state)
{
    (void)state;
    return folder_remove(root);
}

static bool blames(const char *words, int number, struct perf_event_attr attr)
{
    return strstr(perf_explain(number, &attr).reason, words);
}

static void an_event_of_the_cores_own_type_is_the_cpus_to_support(void **state)
{
    (void)state;
    assert_true(blames("this CPU", ENOENT, (struct perf_event_attr){.type = CORE_TYPE}));
    assert_true(blames("the kernel", ENOENT, (struct perf_event_attr){.type = CORE_TYPE + 1}));
}

static void a_pmu_without_an_interrupt_does_not_lack_the_event(void **state)
{
    (void)state;
    assert_true(blames("interrupt", EOPNOTSUPP, (struct perf_event_attr){.sample_period = 1}));
    assert_true(blames("this CPU", EOPNOTSUPP, (struct perf_event_attr){0}));
}

static void the_setting_is_not_blamed_for_what_it_allows(void **state)
{
    (void)state;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
    };
    CLEANUP_CLOSE int fd = perf_open(&attr, 0, -1, -1);
    if (fd < 0)
        skip();
    assert_false(blames("paranoid", EACCES, attr));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_of_the_cores_own_type_is_the_cpus_to_support),
        cmocka_unit_test(a_pmu_without_an_interrupt_does_not_lack_the_event),
        cmocka_unit_test(the_setting_is_not_blamed_for_what_it_allows),
    };
    return cmocka_run_group_tests(tests, replay, forget);
}
