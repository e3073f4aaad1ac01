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
    {"_ZN41_$LT$a..Grid$u20$as$u20$a..hot..Works$GT$3run17h0123456789abcdefE.llvm.12",
     "<a::Grid as a::hot::Works>::run"},
    {"_RNvXCskoaU7TnVnm7_5inputNtB2_4GridNtB2_4Work3run", "<input::Grid as input::Work>::run"},
    {"_RNvCskoaU7TnVnm7_5input4main.llvm.1234", "input::main"},
    {"_QMsolverPsweep..omp_par", "solver::sweep [OpenMP region]"},
    {"_QQmain..omp_par.2", "MAIN [OpenMP region]"},
    {"step_..omp_par", "step_ [OpenMP region]"},
    {"_QMsolverSdetailFsweepPinner", "solver::detail::sweep::inner"},
    {"_QFPinner", "inner"},
    {"_QMsolverElevel", "solver::level"},
    {"_QMsolverECpi", "solver::pi"},
    {"_QMsolverPdamp.specialized.1", "solver::damp"},
    {"_Quicksort", "_Quicksort"},
    {"solver_mp_damp_.DIR.OMP.PARALLEL.LOOP.2.split78", "solver::damp [OpenMP region]"},
    {"main.part2", "main.part2"},
    {"main.hot.constprop.0", "main.hot"},
    {"std.mem.clone", "std.mem.clone"},
    {"inner.0", "inner"},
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

static void rules_hold_only_for_their_own_language(void **state)
{
    (void)state;
    static const struct {
        const char *symbol;
        enum naming naming;
        const char *name;
    } namings[] = {
        {"main.cold", NAMING_GO, "main.cold"},
        {"main.init.0", NAMING_GO, "main.init.0"},
        {"type..eq.main.T", NAMING_GO, "type..eq.main.T"},
        {"runtime.memmove.abi0", NAMING_GO, "runtime.memmove"},
        {"__ring_MOD_add.cold", NAMING_C, "__ring_MOD_add"},
        {"MAIN__", NAMING_C, "MAIN__"},
        {"calc_mp_energy_", NAMING_NOT_INTEL, "calc_mp_energy_"},
        {"__solver_MOD_damp", NAMING_NOT_INTEL, "solver::damp"},
    };
    for (size_t i = 0; i < COUNT_OF(namings); i++) {
        CLEANUP_FREE char *name = name_readable_as(namings[i].symbol, namings[i].naming);
        assert_string_equal(name, namings[i].name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_readable),
        cmocka_unit_test(rules_hold_only_for_their_own_language),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
