// The real bit layouts, which a replay on the software PMU cannot have, and counters that wrap.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "sources/memory/meter.h"
#include "sources/sysfs.h"

static struct catalog *catalog;
static char root[32];

static int make_root(void **state)
{
    (void)state;
    snprintf(root, sizeof root, "/tmp/fathom-sysfs-XXXXXX");
    return !mkdtemp(root) || setenv("FATHOM_SYSFS_ROOT", root, 1);
}

static int remove_root(void **state)
{
    (void)state;
    return folder_remove(root);
}

static void put(const char *folder, const char *name, const char *text)
{
    CLEANUP_FREE char *path = text_format("%s/%s/%s", root, folder, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    CLEANUP_FCLOSE FILE *file = fopen(path, "w");
    fprintf(file, "%s\n", text);
}

static void put_pmu(const char *cpu, const char *pmu, const char *event, const char *umask)
{
    put("devices/system/cpu", "modalias", cpu);
    put(pmu, "type", "17");
    put(pmu, "cpumask", "0");
    put(pmu, "format/event", event);
    put(pmu, "format/umask", umask);
}

static void assert_last_channel(uint64_t first, uint64_t second)
{
    CLEANUP(controllers_deinit) struct controllers controllers;
    assert_null(controllers_init(&controllers, catalog));
    const struct event_code *codes =
        controllers.channels.items[controllers.channels.count - 1].codes;
    assert_int_equal(codes[0].type, 17);
    assert_int_equal(codes[0].config[0], first);
    assert_int_equal(codes[1].config[0], second);
}

static void amd_s_split_fields(void **state)
{
    (void)state;
    const char *fabric = SYSFS_PMUS "/amd_df", *umc = SYSFS_PMUS "/amd_umc_0";
    put_pmu("cpu:type:x86,ven0002fam0017mod0031", fabric, "config:0-7,32-35,59-60", "config:8-15");
    assert_last_channel(0x1000038c7, 0);
    put_pmu("cpu:type:x86,ven0002fam0019mod0011", fabric, "config:0-7,32-37", "config:8-15,24-27");
    assert_last_channel(0x20700fedf, 0x20700ffdf);
    put_pmu("cpu:type:x86,ven0002fam0019mod0011", umc, "config:0-7", "");
    put(umc, "format/rdwrmask", "config:8-9");
    assert_last_channel(0x10a, 0x20a);
}

static void intel_s_missing_and_mistaken_aliases(void **state)
{
    (void)state;
    const char *imc = SYSFS_PMUS "/uncore_imc_0";
    put_pmu("cpu:type:x86,ven0000fam0006mod008F", imc, "config:0-7", "config:8-15");
    assert_last_channel(0xcf05, 0xf005);
    put(imc, "events/cas_count_read", "event=0x04,umask=0x03");
    put(imc, "events/cas_count_write", "event=0x04,umask=0x0c");
    put("devices/system/cpu", "modalias", "cpu:type:x86,ven0000fam0006mod003F");
    assert_last_channel(0x0304, 0x0c04);
    put("devices/system/cpu", "modalias", "cpu:type:x86,ven0000fam0006mod006A");
    assert_last_channel(0x0f04, 0x3004);
}

static void both_subchannels_are_known_by_the_cpu_or_by_their_aliases(void **state)
{
    (void)state;
    const char *imc = SYSFS_PMUS "/uncore_imc_0";
    put_pmu("cpu:type:x86,ven0000fam0006mod00DD", imc, "config:0-7", "config:8-15");
    assert_last_channel(0xcf06, 0xf006);
    put("devices/system/cpu", "modalias", "cpu:type:x86,ven0000fam0013mod0001");
    put(imc, "events/cas_count_read_sch0", "event=0x07,umask=0xcf");
    put(imc, "events/cas_count_read_sch1", "event=0x08,umask=0xcf");
    assert_last_channel(0xcf08, 0xf006);
}

static void counters_that_wrap_jump_or_take_turns(void **state)
{
    (void)state;
    const struct controller_channel channel = {.event_count = 2, .bytes = {64, 64}};
    const struct channel_counts before = {1000, 1000, {UINT64_MAX - 9, 500}};
    struct channel_traffic wrapped =
        channel_traffic_between(&channel, &before, &(struct channel_counts){3000, 3000, {10, 600}});
    assert_true(wrapped.read_bytes == 20 * 64 && wrapped.write_bytes == 100 * 64 &&
                !wrapped.estimate);
    struct channel_traffic halved =
        channel_traffic_between(&channel, &before, &(struct channel_counts){3000, 2000, {10, 600}});
    assert_true(halved.read_bytes == 40 * 64 && halved.estimate);
    assert_non_null(
        channel_traffic_between(&channel, &before, &(struct channel_counts){3000, 3000, {10, 7}})
            .reason);
    assert_non_null(channel_traffic_between(&channel, &before, &before).reason);
}

int main(void)
{
    if (catalog_load_folders((const char *[]){FATHOM_SOURCE_DIR "/data"}, 1, &catalog))
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(amd_s_split_fields, make_root, remove_root),
        cmocka_unit_test_setup_teardown(intel_s_missing_and_mistaken_aliases, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(both_subchannels_are_known_by_the_cpu_or_by_their_aliases,
                                        make_root, remove_root),
        cmocka_unit_test(counters_that_wrap_jump_or_take_turns),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    catalog_destroy(catalog);
    return failures;
}
