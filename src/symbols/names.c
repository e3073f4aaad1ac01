#include "symbols/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares it again
#include <libiberty/demangle.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

static const char gcc_outlined[] = "._omp_fn.";
static const char clang_outlined[] = ".omp_outlined";

// What compilers put after a dot. Other dots are part of the name, as in Go's "main.run".
static const char *const clone_suffixes[] = {
    "constprop", "isra", "part",    "cold",   "clone",   "lto_priv", "localalias", "llvm",
    "__uniq",    "avx",  "sse",     "arch_",  "default", "resolver", "simdclone",  "specialized",
    "_omp_",     "omp_", "_loopfn", "popcnt", "hot",     "fma",
};

static bool is_clone_suffix(const char *suffix)
{
    for (size_t i = 0; i < COUNT_OF(clone_suffixes); i++) {
        if (!starts_with(suffix, clone_suffixes[i]))
            continue;
        const char *rest = suffix + strlen(clone_suffixes[i]);
        if (!islower((unsigned char)*rest) || rest[-1] == '_')
            return true;
    }
    return isdigit((unsigned char)*suffix); // a nested function
}

static size_t length_without_suffixes(const char *symbol)
{
    size_t length = strcspn(symbol, "@");
    if (length == 0)
        return strlen(symbol);
    for (size_t i = 1; i < length; i++)
        if (symbol[i] == '.' && (starts_with(symbol, "_Z") || is_clone_suffix(symbol + i + 1)))
            return i;
    return length;
}

// Gives "module::name" for PREFIXmoduleSEPARATORname, or else NULL.
static char *split_module_name(const char *symbol, const char *prefix, const char *separator)
{
    if (!starts_with(symbol, prefix))
        return NULL;
    const char *module = symbol + strlen(prefix);
    const char *middle = strstr(module, separator);
    if (!middle || middle == module || !middle[strlen(separator)])
        return NULL;
    return text_format("%.*s::%s", (int)(middle - module), module, middle + strlen(separator));
}

static char *decode_fortran(const char *symbol)
{
    if (!strcmp(symbol, "MAIN__") || !strcmp(symbol, "_QQmain"))
        return text_copy("MAIN");
    char *name = split_module_name(symbol, "__", "_MOD_"); // gfortran
    if (!name)
        name = split_module_name(symbol, "_QM", "P"); // flang
    if (!name && *symbol && symbol[strlen(symbol) - 1] == '_') {
        name = split_module_name(symbol, "", "_mp_"); // Intel
        if (name)
            name[strlen(name) - 1] = '\0';
    }
    return name;
}

static char *decode(const char *symbol)
{
    char *name = NULL;
    if (starts_with(symbol, "_Z") || starts_with(symbol, "_R"))
        name = cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI);
    if (!name)
        name = decode_fortran(symbol);
    return name ? name : text_copy(symbol);
}

char *name_derived_from(const char *origin, const char *symbol)
{
    const char *infix = strstr(symbol, gcc_outlined);
    if (infix) {
        const char *number = infix + strlen(gcc_outlined);
        return text_format("%s [OpenMP region %.*s]", origin, (int)strspn(number, "0123456789"),
                           number);
    }
    if (strstr(symbol, clang_outlined))
        return text_format("%s [OpenMP region]", origin);
    return text_copy(origin);
}

char *name_readable(const char *symbol)
{
    // Before version 17, clang left out the function that a region came from.
    if (starts_with(symbol, clang_outlined))
        return text_copy("[OpenMP region]");
    // Rust's older mangling has dots inside a name.
    char *whole = strstr(symbol, "..") ? cplus_demangle(symbol, DMGL_RUST) : NULL;
    if (whole)
        return whole;
    CLEANUP_FREE char *bare = text_format("%.*s", (int)length_without_suffixes(symbol), symbol);
    CLEANUP_FREE char *origin = decode(bare);
    return name_derived_from(origin, symbol);
}
