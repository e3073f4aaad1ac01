// Every CPU mapping's events encode, and to what libpfm4 makes of their vendor's names.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <linux/perf_event.h>

#include "sources/event_name.h"

// An x86 counter's event, unit mask, edge, invert and count mask; libpfm4 sets other bits too.
#define EVENT_BITS UINT64_C(0xfff84ffff)

static struct catalog *catalog;
static struct cpu_mappings mappings;

static struct event_code code_of(const struct cpu_mapping *mapping, const char *encoding)
{
    struct core_kind kind = {.pmu = "cpu", .type = PERF_TYPE_RAW, .mapping = mapping};
    struct event_code code;
    assert_null(event_encode(encoding, &kind, &code));
    return code;
}

static void every_event_encodes_without_libpfm(void **state)
{
    (void)state;
    array_for_each (mapping, &mappings.all) {
        array_for_each (event, &(*mapping)->events) {
            struct core_kind kind = {.type = PERF_TYPE_RAW};
            struct event_code code = {0};
            assert_null(raw_syntax.encode(event->encoding, &kind, &code));
            assert_null(generic_syntax.encode(event->encoding, &kind, &code));
            assert_int_equal(code.home, EVENT_ON_CORE);
        }
    }
}

static int disagreements_with_libpfm(const struct cpu_mapping *mapping)
{
    int count = 0;
    setenv("LIBPFM_FORCE_PMU", mapping->libpfm, 1);
    array_for_each (event, &mapping->events) {
        if (!event->vendor_name)
            continue;
        struct event_code theirs = {0}, ours = code_of(mapping, event->encoding);
        error_destroy(libpfm_syntax.encode(event->vendor_name, &(struct core_kind){0}, &theirs));
        if (theirs.home == EVENT_ON_CORE && (theirs.config[0] & EVENT_BITS) == ours.config[0])
            continue;
        fprintf(stderr, "%s: on %s, libpfm4 makes %s r%lx\n", event->origin, mapping->name,
                event->vendor_name, theirs.config[0]);
        count++;
    }
    return count;
}

// libpfm4 has only the tables of the architecture that it was built for.
static bool is_for_this_architecture(const struct cpu_mapping *mapping)
{
#ifdef __aarch64__
    return strncmp(mapping->libpfm, "arm", 3) == 0;
#else
    return strncmp(mapping->libpfm, "arm", 3) != 0;
#endif
}

static void encodings_are_those_of_libpfm(void **state)
{
    (void)state;
    int checked = 0, failed = 0;
    array_for_each (mapping, &mappings.all) {
        if (!(*mapping)->libpfm || !is_for_this_architecture(*mapping))
            continue;
        // libpfm4 chooses its CPU once in a process.
        pid_t child = fork();
        if (child == 0)
            _exit(disagreements_with_libpfm(*mapping) > 0);
        int status = -1;
        waitpid(child, &status, 0);
        failed += status != 0;
        checked++;
    }
    assert_int_equal(failed, 0);
    assert_true(checked >= 3);
}

static void modes_are_read_from_the_suffix(void **state)
{
    (void)state;
    const struct cpu_mapping *generic = cpu_mappings_match(&mappings, "unknown", "cpu");
    struct event_code code = code_of(generic, "r01c7");
    assert_true(code.user && !code.kernel && code.config[0] == 0x1c7);
    code = code_of(generic, "r01c7:k");
    assert_true(!code.user && code.kernel && code.config[0] == 0x1c7);
    code = code_of(generic, "cycles:uk");
    assert_true(code.user && code.kernel && code.type == PERF_TYPE_HARDWARE);
    code = code_of(generic, "task-clock");
    assert_true(code.home == EVENT_IN_KERNEL && code.config[0] == PERF_COUNT_SW_TASK_CLOCK);
    assert_true(code_of(generic, "context-switches").kernel);
}

// The argument stands in for the source tree's data folder, which a guest does not have.
int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : FATHOM_SOURCE_DIR "/data";
    if (catalog_load_folders(&folder, 1, &catalog) || cpu_mappings_init(&mappings, catalog))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_encodes_without_libpfm),
        cmocka_unit_test(encodings_are_those_of_libpfm),
        cmocka_unit_test(modes_are_read_from_the_suffix),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    cpu_mappings_deinit(&mappings);
    catalog_destroy(catalog);
    return failures;
}
