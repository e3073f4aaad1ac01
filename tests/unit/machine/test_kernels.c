// Every instruction set that this CPU has, and not only the best, which is all that `peak` shows.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "machine/kernels.h"

enum {
    LENGTH = 3 * KERNEL_BLOCK
};

// Each array is followed by a block that no kernel may touch.
static _Alignas(KERNEL_BLOCK * sizeof(double)) double memory[3][LENGTH + KERNEL_BLOCK];

static void check_stream(const struct kernel_set *set, bool streaming)
{
    for (int i = 0; i < LENGTH + KERNEL_BLOCK; i++) {
        memory[0][i] = i;
        memory[1][i] = memory[2][i] = -1;
    }
    kernels_run_stream(set, streaming, (double *[]){memory[0], memory[1], memory[2]}, LENGTH, 2);
    for (int i = 0; i < LENGTH + KERNEL_BLOCK; i++) {
        assert_true(fabs(memory[0][i] - i) < 1e-9);
        assert_true(fabs(memory[1][i] - (i < LENGTH ? (M_SQRT2 - 1) * i : -1)) < 1e-9);
        assert_true(fabs(memory[2][i] - (i < LENGTH ? M_SQRT2 * i : -1)) < 1e-9);
    }
}

static void each_set_computes_stream_and_runs_its_arithmetic(void **state)
{
    (void)state;
    for (const struct kernel_set *const *set = kernel_sets(); *set; set++) {
        print_message("%s\n", (*set)->name);
        check_stream(*set, false);
        check_stream(*set, true);
        for (size_t i = 0; i < (*set)->flop_kernel_count; i++)
            (*set)->flop_kernels[i].run(10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_set_computes_stream_and_runs_its_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
