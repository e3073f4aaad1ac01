#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "symbols/names.h"

static const char *const cases[][2] = {
    {"main", "main"},
    {"dgemm_", "dgemm_"},
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"solve.constprop.0.isra.0", "solve"},
    {"solve.cold", "solve"},
    {"solve.part.3", "solve"},
    {"solve.lto_priv.0", "solve"},
    {"solve.avx512f", "solve"},
    {"solve.arch_haswell", "solve"},
    {"solve._omp_fn.12", "solve [OpenMP region 12]"},
    {"solve._omp_fn.1.cold", "solve [OpenMP region 1]"},
    {"solve.omp_outlined.2", "solve [OpenMP region]"},
    {".omp_outlined..4", "[OpenMP region]"},
    {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
    {"_ZN4grid4stepIdEEvPT_._omp_fn.0", "grid::step<double> [OpenMP region 0]"},
    {"_ZL6helperi.constprop.0", "helper"},
    {"_Znot a name", "_Znot a name"},
    {"MAIN__", "MAIN"},
    {"__solver_MOD_damp", "solver::damp"},
    {"__solver_MOD_damp._omp_fn.0", "solver::damp [OpenMP region 0]"},
    {"_QMsolverPdamp", "solver::damp"},
    {"solver_mp_damp_", "solver::damp"},
    {"main.partition", "main.partition"},
    {"runtime.mallocgc", "runtime.mallocgc"},
    {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
    {"", ""},
    {"@", "@"},
};

static void symbols_become_readable(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP_FREE char *name = name_readable(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(symbols_become_readable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
