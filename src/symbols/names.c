#include "symbols/names.h"

#include <fnmatch.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares it again
#include <demangle.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

#define GCC_OUTLINED "._omp_fn."
#define CLANG_OUTLINED ".omp_outlined"
#define FLANG_OUTLINED "..omp_par"
#define INTEL_OUTLINED ".DIR.OMP."

// What compilers put after a function's name. Any other dot is part of the name, as in Zig's and
// gccgo's "main.run". The last pattern is for a nested function.
static const char *const clone_suffixes[] = {
    ".@(constprop|isra|part|clone|lto_priv|llvm|__uniq|__part|simdclone|specialized).[0-9]*",
    ".@(cold|localalias|argprom|argelim|default|resolver|popcnt|fma?(4))?(.*)",
    ".@(avx?([0-9]*|_*|vnni*)|ss?(s)e[0-9]*|arch_*)?(.*)",
    ".@(_omp_|omp_|_loopfn|.omp_par|DIR.OMP.)*",
    ".[0-9]*",
};

static bool is_clone_suffix(const char *suffix)
{
    for (size_t i = 0; i < COUNT_OF(clone_suffixes); i++)
        if (fnmatch(clone_suffixes[i], suffix, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

bool name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && symbol[1] && strchr("ZRQ", symbol[1]);
}

// Rust's older mangling is that of C++ with a hash at the end, and may have dots before that.
static const char *end_of_rust_hash(const char *symbol)
{
    const size_t digits = 16;
    for (const char *at = symbol; starts_with(symbol, "_ZN") && (at = strstr(at, "17h"));) {
        at += strlen("17h");
        if (strspn(at, "0123456789abcdef") == digits && at[digits] == 'E')
            return at + digits + 1;
    }
    return NULL;
}

static char *without_suffixes(const char *symbol)
{
    char *bare = memory_checked(strndup(symbol, strcspn(symbol, "@") ?: strlen(symbol)));
    char *dot = *bare ? strchr(end_of_rust_hash(bare) ?: bare + 1, '.') : NULL;
    while (dot && !name_is_mangled(bare) && !is_clone_suffix(dot))
        dot = strchr(dot + 1, '.');
    if (dot)
        *dot = '\0';
    return bare;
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

// After "_Q", a capital starts each part of a flang name: a module, a submodule, a host procedure
// or a block, and at last a procedure, a variable or a constant. The main program and blocks have
// no names. NULL if it is none of these.
static char *decode_flang(const char *symbol)
{
    if (!starts_with(symbol, "_Q"))
        return NULL;
    CLEANUP_FREE char *name = NULL;
    char tag = 'Q';
    for (const char *at = symbol + strlen("_Q"); *at;) {
        tag = *at++;
        if (!strchr("MSFBPEC", tag))
            return NULL;
        int length = (int)strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_$");
        if (length && tag != 'B') {
            CLEANUP_FREE char *outer = name;
            name = text_format("%s%s%.*s", outer ?: "", outer ? "::" : "", length, at);
        }
        at += length;
    }
    return strchr("PEC", tag) ? TAKE(name) : NULL;
}

static char *decode_fortran(const char *symbol, enum naming naming)
{
    if (!strcmp(symbol, "MAIN__") || !strcmp(symbol, "_QQmain"))
        return text_copy("MAIN");
    char *name = split_module_name(symbol, "__", "_MOD_") ?: decode_flang(symbol);
    if (!name && naming == NAMING_ANY && *symbol && symbol[strlen(symbol) - 1] == '_') {
        name = split_module_name(symbol, "", "_mp_");
        if (name)
            name[strlen(name) - 1] = '\0';
    }
    return name;
}

static char *decode(const char *symbol, enum naming naming)
{
    // Left to choose, libiberty first parses each name of C++ as one of Rust.
    int style = starts_with(symbol, "_Z") && !end_of_rust_hash(symbol) ? DMGL_GNU_V3 : DMGL_AUTO;
    char *name = name_is_mangled(symbol) ? cplus_demangle(symbol, style | DMGL_ANSI) : NULL;
    if (!name && naming != NAMING_C)
        name = decode_fortran(symbol, naming);
    return name ? name : text_copy(symbol);
}

bool name_is_outlined(const char *symbol)
{
    symbol = strchrnul(symbol, '.');
    return strstr(symbol, GCC_OUTLINED) || strstr(symbol, CLANG_OUTLINED) ||
           strstr(symbol, FLANG_OUTLINED) || strstr(symbol, INTEL_OUTLINED);
}

char *name_derived_from(const char *origin, const char *symbol)
{
    const char *infix = strstr(symbol, GCC_OUTLINED);
    if (infix) {
        const char *number = infix + strlen(GCC_OUTLINED);
        return text_format("%s [OpenMP region %.*s]", origin, (int)strspn(number, "0123456789"),
                           number);
    }
    return text_format("%s%s", origin, name_is_outlined(symbol) ? " [OpenMP region]" : "");
}

// Go's symbols are the names of its source, but for the mark of assembly code's calling convention.
static char *go_name(const char *symbol)
{
    const char *suffix = strrchr(symbol, '.');
    bool is_marked = suffix && !strcmp(suffix, ".abi0");
    return is_marked ? text_format("%.*s", (int)(suffix - symbol), symbol) : text_copy(symbol);
}

char *name_readable_as(const char *symbol, enum naming naming)
{
    if (naming == NAMING_GO)
        return go_name(symbol);
    // Before version 17, clang left out the function that a region came from.
    if (starts_with(symbol, CLANG_OUTLINED))
        return text_copy("[OpenMP region]");
    CLEANUP_FREE char *bare = without_suffixes(symbol);
    CLEANUP_FREE char *origin = decode(bare, naming);
    return name_is_outlined(symbol) ? name_derived_from(origin, symbol) : TAKE(origin);
}
