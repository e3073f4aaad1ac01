#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/system_paths.h"

static void the_systems_folders_are_known_by_their_whole_names(void **state)
{
    (void)state;
    assert_true(path_is_systems("/bin/sh"));
    assert_true(path_is_systems("/usr/sbin/nginx"));
    assert_true(path_is_systems("/usr/libexec/gcc/cc1"));
    assert_true(path_is_systems_shared_library("/lib64/libm.so.6"));
    assert_true(path_is_systems_shared_library("/usr/lib/x86_64-linux-gnu/libz.so.1"));
    assert_false(path_is_systems_shared_library("/usr/lib/gcc/cc1"));
    assert_false(path_is_systems("/binaries/solver"));
    assert_false(path_is_systems("/libs/libsolver.so"));
    assert_false(path_is_systems("/usr/local/bin/solver"));
    assert_false(path_is_systems_shared_library("/library/libsolver.so"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_systems_folders_are_known_by_their_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
