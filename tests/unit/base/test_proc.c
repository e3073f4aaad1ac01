#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/proc.h"

static void a_name_cannot_pose_as_fields(void **state)
{
    (void)state;
    static const char name[] = "a) Z 7 (\nb)";
    assert_int_equal(prctl(PR_SET_NAME, name), 0);
    struct proc_stat stat;
    assert_true(proc_read_stat(getpid(), gettid(), &stat));
    assert_string_equal(stat.comm, name);
    assert_int_equal(stat.state, 'R');
    assert_int_equal(stat.fields[STAT_PARENT], getppid());
}

static void the_main_thread_is_listed_first(void **state)
{
    (void)state;
    CLEANUP(pid_list_deinit) pid_list tids = {0};
    assert_true(proc_list(getpid(), &tids));
    assert_int_equal(tids.items[0], getpid());
}

static void a_mapped_path_keeps_its_spaces(void **state)
{
    (void)state;
    char file[] = "1000-3000 r-xp 00002000 fe:01 42      /my work/a.out (deleted)\n";
    struct maps_line mapping = proc_parse_maps_line(file);
    assert_int_equal(mapping.start, 0x1000);
    assert_int_equal(mapping.end, 0x3000);
    assert_int_equal(mapping.file_offset, 0x2000);
    assert_int_equal(mapping.inode, 42);
    assert_true(mapping.executable);
    assert_string_equal(mapping.path, "/my work/a.out (deleted)");

    char anonymous[] = "1000-3000 rw-p 00000000 00:00 0 \n";
    mapping = proc_parse_maps_line(anonymous);
    assert_false(mapping.executable);
    assert_string_equal(mapping.path, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pose_as_fields),
        cmocka_unit_test(the_main_thread_is_listed_first),
        cmocka_unit_test(a_mapped_path_keeps_its_spaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
