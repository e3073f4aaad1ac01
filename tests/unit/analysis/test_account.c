#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/diagnosis/spot.h"

// A walk down a column waits for 1 s, of which conflicts are 0.9 s. A gather waits for 9 s more.
static void padding_saves_only_the_waits_of_conflicts(void **state)
{
    (void)state;
    const struct profile_access seen = {.stride = 4096};
    const struct access access = {.seen = &seen};
    struct spot spot = {.account.parts.waits = 1};
    *array_push(&spot.account.missing) = (struct missing_access){
        .access = &access, .kind = MISS_STRIDED, .seconds = 1, .conflict_seconds = 0.9};
    assert_in_range(1000 * account_without_conflicts(&spot, MISS_STRIDED).waits, 99, 100);

    *array_push(&spot.account.missing) =
        (struct missing_access){.access = &access, .kind = MISS_IRREGULAR, .seconds = 9};
    spot.account.parts.waits = 10;
    assert_in_range(1000 * account_without_conflicts(&spot, MISS_STRIDED).waits, 9099, 9100);
    account_deinit(&spot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_saves_only_the_waits_of_conflicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
