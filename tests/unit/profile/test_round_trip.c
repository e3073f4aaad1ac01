// What the writer is given, the reader gives back.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "profile/reader.h"
#include "profile/writer.h"

static char folder[] = "/tmp/fathom-profile-XXXXXX";
static const char path[] = "file:a.fathom";

static int enter_folder(void **state)
{
    (void)state;
    memset(folder + strlen(folder) - 6, 'X', 6);
    return !mkdtemp(folder) || chdir(folder) < 0;
}

// Fails if anything but the profile was left behind.
static int leave_folder(void **state)
{
    (void)state;
    unlink(path);
    return chdir("/") < 0 || rmdir(folder) < 0;
}

static struct profile_writer *start(int exit_status)
{
    struct profile_writer *writer;
    assert_null(profile_writer_create(path, &writer));
    char *command[] = {"./a", "", "it's", NULL};
    profile_set_run(
        writer,
        &(struct profile_run){.command = command, .exit_status = exit_status, .counters = "exact"});
    return writer;
}

static struct profile *finish(struct profile_writer *writer)
{
    struct profile *profile;
    assert_null(profile_writer_finish(writer));
    assert_null(profile_read(path, &profile));
    return profile;
}

static void test_readings_keep_every_bit_and_their_marks(void **state)
{
    (void)state;
    struct profile_writer *writer = start(-1);
    struct profile_scope scope = {
        .host = profile_add_host(writer, &(struct profile_host){.name = "n"})};
    profile_add_count(writer, scope,
                      &(struct profile_count){"flops", UINT64_MAX, "exact", .partial = true});
    profile_add_absence(writer, scope, "cycles", "no PMU", "buy one");
    // A damaged journal can hold any time.
    profile_add_usage(writer, scope,
                      &(struct rusage){.ru_utime = {1, 500000}, .ru_stime = {1L << 48}});
    struct profile *profile = finish(writer);

    assert_int_equal(profile->run.exit_status, -1);
    assert_string_equal(profile->run.command[1], "");
    assert_null(profile->run.command[3]);
    const struct profile_reading *readings = profile->readings.items;
    assert_true(readings[0].value == UINT64_MAX && readings[0].partial && !readings[0].estimate);
    assert_string_equal(readings[1].reason, "no PMU");
    assert_string_equal(readings[1].remedy, "buy one");
    assert_true(readings[2].value == 1.5 && readings[3].value == 1L << 48);
    array_for_each (reading, &profile->readings)
        if (strcmp(profile->quantities.items[reading->quantity], "swaps") == 0)
            assert_non_null(reading->reason);
    profile_destroy(profile);
}

static void test_equal_code_has_one_id(void **state)
{
    (void)state;
    struct profile_writer *writer = start(0);
    profile_id module = profile_intern_module(writer, "a", NULL);
    assert_int_equal(profile_intern_module(writer, "a", NULL), module);
    assert_int_not_equal(profile_intern_module(writer, "a", "1f"), module);
    profile_id file = profile_intern_file(writer, "a");
    profile_set_file_text(writer, file, "a\0b", 3);
    profile_id function =
        profile_intern_function(writer, &(struct profile_function){.module = module, .name = "f"});
    for (unsigned i = 0; i < 2000; i++) {
        struct profile_location location = {.function = function, .file = file, .line = i % 1000};
        assert_int_equal(profile_intern_location(writer, &location), 1 + i % 1000);
    }
    struct profile *profile = finish(writer);
    assert_int_equal(profile->locations.count, 1 + 1000);
    assert_int_equal(profile->files.items[file].size, 3);
    assert_memory_equal(profile->files.items[file].text, "a\0b", 3);
    profile_destroy(profile);
}

static void assert_fails_and_keeps_the_first(struct error *error, int number)
{
    assert_non_null(error);
    assert_int_equal(error->number, number);
    error_destroy(error);
    struct profile *profile;
    assert_null(profile_read(path, &profile));
    assert_int_equal(profile->run.exit_status, 1);
    profile_destroy(profile);
}

static void test_a_failed_write_spares_an_earlier_profile(void **state)
{
    (void)state;
    assert_null(profile_writer_finish(start(1)));
    profile_writer_discard(start(3));
    struct profile_writer *writer = start(2);
    static const char text[100000];
    profile_set_file_text(writer, profile_intern_file(writer, "a.c"), text, sizeof text);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, before.rlim_max});
    struct error *error = profile_writer_finish(writer);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails_and_keeps_the_first(error, EFBIG);
}

int main(void)
{
#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)
    const struct CMUnitTest tests[] = {
        IN_FOLDER(test_readings_keep_every_bit_and_their_marks),
        IN_FOLDER(test_equal_code_has_one_id),
        IN_FOLDER(test_a_failed_write_spares_an_earlier_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
