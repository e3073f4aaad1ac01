#include "analysis/diagnosis/build.h"

#include <elf.h>
#include <fnmatch.h>

#include "analysis/diagnosis/library_names.h"
#include "base/system_paths.h"
#include "base/text.h"

bool build_is_users(const struct analysis *analysis, profile_id module)
{
    const char *path = analysis->profile->modules.items[module].path;
    return path && analysis->library_modules[module] == LIBRARY_NONE && !path_is_systems(path);
}

enum language build_language_of(const struct profile *profile, profile_id function)
{
    const struct profile_function *row = &profile->functions.items[function];
    const char *path = profile->files.items[row->file].path ?: "";
    if (fnmatch("*.f?(or|tn|77|90|95|03|08|18)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return LANGUAGE_FORTRAN;
    if (fnmatch("*.@(cc|cpp|cxx|c++|C|hh|hpp|hxx|tcc)", path, FNM_EXTMATCH) == 0 ||
        strstr(row->name, "::"))
        return LANGUAGE_CXX;
    return LANGUAGE_C;
}

static bool is_of_language(const char *unit, enum language language)
{
    if (starts_with(unit, "GNU Fortran") || strstr(unit, "flang"))
        return language == LANGUAGE_FORTRAN;
    if (starts_with(unit, "GNU GIMPLE"))
        return true;
    // A header does not show whether C or C++ included it.
    return language != LANGUAGE_FORTRAN &&
           (language == LANGUAGE_C || !starts_with(unit, "GNU C") || starts_with(unit, "GNU C++"));
}

static const char *compilers_of(const struct profile *profile, profile_id module)
{
    array_for_each (setting, &profile->settings)
        if (strcmp(setting->section, "compilers") == 0 &&
            strcmp(setting->name, profile->modules.items[module].path) == 0)
            return setting->value;
    return "";
}

static bool uses_avx(const struct core_code *code)
{
    // These bytes begin the VEX and EVEX encodings.
    array_for_each (instruction, &code->instructions)
        if (code->machine == EM_X86_64 && instruction->place != CORE_CALLEE &&
            memchr((const uint8_t[]){0xc4, 0xc5, 0x62}, instruction->code[0], 3))
            return true;
    return false;
}

struct build build_of(struct analysis *analysis, profile_id function, const struct core_code *code)
{
    const struct profile *profile = analysis->profile;
    char *list =
        arena_keep(&analysis->arena,
                   text_copy(compilers_of(profile, profile->functions.items[function].module)));
    struct build build = {
        .language = build_language_of(profile, function),
        .units = arena_zeroed(&analysis->arena, strlen(list) / 2 + 1, sizeof *build.units),
        .is_generated =
            strcmp(profile->modules.items[profile->functions.items[function].module].path,
                   "[generated]") == 0,
        .uses_avx = code && uses_avx(code),
    };
    size_t with_flags = 0;
    for (char *unit, *rest = NULL; (unit = strtok_r(rest ? NULL : list, ";", &rest));) {
        unit = text_trim(unit, " ");
        if (!is_of_language(unit, build.language))
            continue;
        build.units[build.unit_count++] = unit;
        build.is_gcc |= starts_with(unit, "GNU ") || starts_with(unit, "GCC");
        build.is_clang |= strstr(unit, "clang") != NULL;
        with_flags += strstr(unit, " -") != NULL;
    }
    build.is_gcc &= !build.is_clang;
    build.has_flags = with_flags && with_flags == build.unit_count;
    return build;
}

// Of flags that begin alike, the last one holds.
static const char *last_flag(const char *unit, const char *flag)
{
    const char *last = NULL;
    for (const char *found = unit; (found = strstr(found, flag)); found++)
        if (found > unit && found[-1] == ' ')
            last = found;
    return last;
}

bool build_has(const struct build *build, const char *flag)
{
    for (size_t i = 0; i < build->unit_count; i++)
        if (last_flag(build->units[i], flag))
            return true;
    return false;
}

static int level_of(const char *unit)
{
    const char *flag = last_flag(unit, "-O");
    if (!flag)
        return 0;
    if (flag[2] >= '0' && flag[2] <= '9')
        return flag[2] - '0';
    return flag[2] == 'f' ? 3 : 1;
}

static int highest_level(const struct build *build)
{
    int level = 0;
    for (size_t i = 0; i < build->unit_count; i++)
        level = MAX_OF(level, level_of(build->units[i]));
    return level;
}

bool build_is_unoptimized(const struct build *build)
{
    return build->has_flags && highest_level(build) == 0;
}

static const char *flag_against_vectors(const struct build *build)
{
    static const char *const flags[] = {"-fno-tree-vectorize", "-fno-tree-loop-vectorize",
                                        "-fno-vectorize"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (build_has(build, flags[i]))
            return flags[i];
    return NULL;
}

// At -O2, gcc vectorises only loops that need no remainder and no check.
bool build_vectorizes(const struct build *build)
{
    if (!build->has_flags)
        return build->is_clang;
    return !flag_against_vectors(build) && (highest_level(build) >= (build->is_clang ? 2 : 3) ||
                                            build_has(build, "-ftree-vectorize"));
}

bool build_targets_avx(const struct build *build)
{
    return build->uses_avx || build_has(build, "-march=native") || build_has(build, "-mavx");
}

bool build_names_a_cpu(const struct build *build)
{
    for (size_t i = 0; i < build->unit_count; i++) {
        const char *flag = last_flag(build->units[i], "-march=");
        if (flag && fnmatch("-march=x86-64?( *)", flag, FNM_EXTMATCH) != 0)
            return true;
    }
    return false;
}

const char *build_missing_vector_flags(const struct build *build, struct arena *arena)
{
    if (build->is_generated)
        return "";
    const char *against = flag_against_vectors(build);
    bool needs_level = !build_vectorizes(build) && highest_level(build) < 3;
    return arena_format(arena, "%s%s%s%s", needs_level ? " -O3" : "",
                        build_targets_avx(build) ? "" : " -march=native", against ? " -f" : "",
                        against ? against + strlen("-fno-") : "");
}

const char *build_simd_directive(const struct build *build, const char *clause, struct arena *arena)
{
    if (build->is_generated)
        return "a hint such as Numba's 'fastmath=True' or Julia's '@inbounds @simd'";
    return arena_format(arena, "'%s simd%s'%s",
                        build->language == LANGUAGE_FORTRAN ? "!$omp" : "#pragma omp", clause,
                        build_has(build, "-fopenmp") ? "" : " (with -fopenmp-simd)");
}

const char *build_no_alias_advice(const struct build *build)
{
    if (build->is_generated)
        return "say so, as Julia's '@simd ivdep' does, or store into a new array";
    switch (build->language) {
    case LANGUAGE_FORTRAN:
        return "pass them as contiguous dummy arguments, without 'pointer' or 'target'";
    case LANGUAGE_CXX:
        return "take them into local pointers declared '__restrict'";
    default:
        return "declare their pointers 'restrict'";
    }
}

const char *build_remarks_flag(const struct build *build)
{
    if (build->is_clang)
        return "-Rpass-analysis=loop-vectorize";
    return build->is_gcc ? "-fopt-info-vec-missed" : "The compiler's report on vectorisation";
}
