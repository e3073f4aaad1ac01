#include "analysis/diagnosis/library_names.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/python_paths.h"
#include "base/source_files.h"
#include "base/system_paths.h"
#include "base/text.h"

// The first pattern that matches a plain name holds.
static const struct {
    const char *pattern;
    struct library_function function;
} functions[] = {
    {"@(pow?(f|l)|powi?f2|_gfortran_pow_*)", {.work = WORK_MATH, .detail = MATH_POWER}},
    {"_ZGV[a-z]N*_*", {.work = WORK_MATH, .detail = MATH_VECTOR}},
    {"@(sqrt|hypot)?(f|l)", {.work = WORK_MATH, .detail = MATH_ROOT}},
    {"@(floor|ceil|trunc|nearbyint|?(l|ll)@(round|rint))?(f|l)",
     {.work = WORK_MATH, .detail = MATH_ROUNDING}},
    {"@(fmin|fmax)?(f|l)", {.work = WORK_MATH, .detail = MATH_EXTREME}},
    {"@(fmod|remainder|remquo|modf)?(f|l)", {.work = WORK_MATH, .detail = MATH_REMAINDER}},
    {"@(@(mul|div)?c3|cabs?(f|l))", {.work = WORK_MATH, .detail = MATH_COMPLEX}},
    {"@(rand?(om)?(_r)|[delnmj]rand48?(_r)|_gfortran_?(random_r*|?(i)rand))",
     {.work = WORK_MATH, .detail = MATH_RANDOM}},
    {"@(?(c)@(exp?(2|10|m1)|log?(2|10|1p)|?(a)@(sin|cos|tan)?(h))|c@(pow|sqrt|arg)|sincos|atan2|"
     "cbrt|erf?(c)|[lt]gamma|[jy][01n]|ldexp|frexp|scalbn|fma)?(f|l)?(32|64|32x|64x)",
     {.work = WORK_MATH}},

    {"@(?(c)free|operator delete*|for_dealloc*)", {.work = WORK_ALLOCATION, .ends = true}},
    {"@(realloc?(array)|std::*::_M_@(realloc_insert|realloc_append|mutate|reallocate_map)*)",
     {.work = WORK_ALLOCATION, .detail = ALLOCATION_GROWTH}},
    {"@([mcv]alloc|?(posix_)memalign|aligned_alloc|str?(n)dup|operator new*|for_alloc*)",
     {.work = WORK_ALLOCATION}},

    {"@(?(w)mem@(cpy|pcpy|move)|bcopy|_intel_fast_mem@(cpy|move))", {.work = WORK_COPYING}},
    {"@(?(w)memset|?(explicit_)bzero|_intel_fast_memset)",
     {.work = WORK_COPYING, .detail = COPYING_FILL}},
    {"@(st[rp]?(n)@(cpy|cat|len)|_gfortran_@(concat_string|string_?(len_)trim|adjust[lr]))",
     {.work = WORK_COPYING, .detail = COPYING_STRING}},
    {"_gfortran_internal_?(un)pack*", {.work = WORK_COPYING, .detail = COPYING_SECTION}},
    {"_gfortran_@(reshape|spread|?(un)pack|transpose|cshift|eoshift)*",
     {.work = WORK_COPYING, .detail = COPYING_INTRINSIC}},

    {"@(?(pthread_)@(mutex|spin|rwlock|mtx)_unlock*|omp_unset_?(nest_)lock*|"
     "GOMP_@(critical|atomic)*_end|kmpc_end_critical)",
     {.work = WORK_LOCKING, .ends = true}},
    {"@(?(pthread_)@(mutex|spin|rwlock|mtx)_?(try|timed|clock)?(rd|wr)lock*|"
     "omp_@(set|test)_?(nest_)lock*|GOMP_@(critical|atomic)*_start|kmpc_@(critical|atomic_)*)",
     {.work = WORK_LOCKING}},

    {"@(fclose|_gfortran_st_close)", {.work = WORK_FORMATTING, .ends = true}},
    {"@(fflush|_gfortran_?(st_)flush*|std::@(endl|flush|ostream::flush)*)",
     {.work = WORK_FORMATTING, .detail = SYSTEM_FLUSH}},
    {"@(?(v)?(f|s|sn|as|d)printf|?(v)?(f|s)scanf|strto@(d|f|ld|l|ll|ul|ull)|ato@(f|i|l|ll)|"
     "?(f)@(put|get)@(c|s|char)|get@(line|delim)|f@(write|read|open|seek?(o)|tell?(o))|"
     "_gfortran_@(st_|transfer_)*|for_@(write|read)_*)",
     {.work = WORK_FORMATTING}},
    {"std::@(?(basic_)[io]stream?(<*>)::*|__ostream_insert*|operator@(<<|>>)*|getline*|"
     "?(__cxx11::)@(to_string*|sto[dfil]*|basic_?([io])@(string|f)stream<*))",
     {.work = WORK_FORMATTING}},

    {"?(p)@(read|write)?(v|v2)?(64)", {.work = WORK_SYSTEM_CALL, .detail = SYSTEM_TRANSFER}},
    {"@(f?(data)sync|msync|sync_file_range)", {.work = WORK_SYSTEM_CALL, .detail = SYSTEM_SYNC}},
    {"close", {.work = WORK_SYSTEM_CALL, .detail = SYSTEM_OPEN, .ends = true}},
    {"@(open?(at)|creat|unlink?(at)|rename?(at))?(64)",
     {.work = WORK_SYSTEM_CALL, .detail = SYSTEM_OPEN}},
    {"@(@(lseek|?(f|l)stat?(at|x)|?(f)access?(at)|f@(cntl|truncate|lock))?(64)|ioctl|syscall|"
     "get@(pid|ppid|tid|uid|rusage|random|cwd)|sysinfo|times|clock|sig@(procmask|action)|"
     "pthread_sigmask|sched_[gs]etaffinity|_gfortran_cpu_time*)",
     {.work = WORK_SYSTEM_CALL}},
    {"@(clock_gettime|gettimeofday|omp_get_wtime*|_gfortran_system_clock*)",
     {.work = WORK_SYSTEM_CALL, .detail = SYSTEM_CLOCK}},

    {"@(munmap|madvise)", {.work = WORK_MAPPING, .ends = true}},
    {"@(mmap?(64)|mremap|?(s)brk)", {.work = WORK_MAPPING}},
};

const char *library_plain_name(struct arena *arena, const char *symbol)
{
    static const char *const prefixes[] = {
        "__GI_", "__libc_", "__ieee754_", "__isoc99_", "__isoc23_", "_IO_new_",
        "_IO_",  "_int_",   "___",        "__",        "tc_",       "je_",
    };
    // The C library has a variant of a function for each kind of CPU, and for each way to check it.
    static const char *const variants[] = {
        "_avx",      "_sse",      "_ssse3", "_evex",  "_erms",    "_fma",     "_chk",
        "_generic",  "_simd",     "_sve",   "_a64fx", "_mops",    "_finite",  "_unlocked",
        "_nocancel", "_internal", "_asimd", "_zva",   "_usercnt", "_advsimd",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(symbol, prefixes[i]))
            symbol += strlen(prefixes[i]);
    char *name = arena_keep(arena, text_copy(symbol));
    name[strcspn(name, "@")] = '\0';
    if (strstr(name, "::") || starts_with(name, "_gfortran_"))
        return name;
    name[strcspn(name, "(")] = '\0';
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        char *variant = strstr(name, variants[i]);
        if (variant)
            *variant = '\0';
    }
    return name;
}

struct library_function library_function_named(const char *plain_name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (fnmatch(functions[i].pattern, plain_name, FNM_EXTMATCH) == 0)
            return functions[i].function;
    return (struct library_function){0};
}

enum library_module library_module_at(const char *path)
{
    if (path_is_fathoms(path))
        return LIBRARY_FATHOM;
    // Compilers that are installed apart from the system bring their own copies of these.
    if (fnmatch("lib@(c|m|mvec|pthread|stdc++|c++|c++abi|gcc_s|gfortran|quadmath|gomp|omp|iomp5|"
                "imf|svml|intlc|ifcore*|jemalloc|tcmalloc*|mimalloc)[-.]*",
                path_file_name(path), FNM_EXTMATCH) == 0)
        return LIBRARY_RUNTIME;
    if (strcmp(path, "[generated]") == 0)
        return LIBRARY_NONE;
    if (python_path_is_installed(path) || python_path_is_interpreter(path))
        return LIBRARY_SYSTEM;
    return path[0] == '[' || path_is_systems_shared_library(path) ? LIBRARY_SYSTEM : LIBRARY_NONE;
}

// A package that came ready-made names sources that are not on this machine, or are installed too.
// Headers say nothing, since its builder's may have had the paths of ours.
static bool is_own_source(const struct profile_file *file)
{
    return file->text && !is_system_header(file->path) && !python_path_is_installed(file->path) &&
           !strstr(file->path, "/include/");
}

enum library_module *library_modules_of(const struct profile *profile, struct arena *arena)
{
    enum library_module *kinds = arena_zeroed(arena, profile->modules.count, sizeof *kinds);
    CLEANUP_FREE bool *is_installed = memory_zeroed(profile->modules.count, sizeof *is_installed);
    for (size_t id = 1; id < profile->modules.count; id++) {
        const char *path = profile->modules.items[id].path;
        kinds[id] = library_module_at(path);
        is_installed[id] = python_path_is_installed(path);
    }
    array_for_each (function, &profile->functions)
        if (kinds[function->module] == LIBRARY_SYSTEM && is_installed[function->module] &&
            is_own_source(&profile->files.items[function->file]))
            kinds[function->module] = LIBRARY_NONE;
    return kinds;
}
