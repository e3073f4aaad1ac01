#include "symbols/generated/jit_names.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbols/names.h"

static bool matches(const char *pattern, const char *symbol)
{
    return fnmatch(pattern, symbol, FNM_EXTMATCH) == 0;
}

static char *copy_between(const char *start, const char *end)
{
    return text_format("%.*s", (int)(end - start), start);
}

// "JS:*solve /home/me/a.js:3:15". The mark is the compiler's tier, and all tiers are one function.
// Node 18 gives no column.
static struct jit_name read_v8(const char *symbol)
{
    const char *name = strchr(symbol, ':') + 1;
    name += strspn(name, "~^+*");
    const char *line = strrchr(name, ':');
    if (matches("*:+([0-9]):+([0-9])", name))
        line = memrchr(name, ':', (size_t)(line - name));
    // Both may hold blanks, as "get size" does.
    const char *file = strstr(name, " /") ?: strstr(name, " file://") ?: strrchr(name, ' ');
    if (!line || file > line)
        return (struct jit_name){.function = text_copy(symbol)};
    return (struct jit_name){
        .function = file == name ? text_copy("(anonymous)") : copy_between(name, file),
        .file = copy_between(file + (starts_with(file, " file://") ? strlen(" file://") : 1), line),
        .line = (uint32_t)strtoul(line + 1, NULL, 10),
    };
}

// Numba puts a version and a hash of its options into tags: "solve[abi:v1][abi:c8tJTC]".
static char *without_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    return name;
}

struct jit_name jit_name_read(const char *symbol)
{
    if (matches("@(JS|LazyCompile|Function|Script|Eval):* *:+([0-9])", symbol))
        return read_v8(symbol);
    // "julia_solve_1234": the number differs from run to run.
    if (matches("@(julia|japi[0-9])_?*_+([0-9])", symbol))
        return (struct jit_name){.function =
                                     copy_between(strchr(symbol, '_') + 1, strrchr(symbol, '_'))};
    if (starts_with(symbol, "cfunc._Z"))
        symbol += strlen("cfunc.");
    // Other names are not a linker's, and a dot or an @ in them means nothing.
    return (struct jit_name){.function = starts_with(symbol, "_Z")
                                             ? without_tags(name_readable(symbol))
                                             : text_copy(symbol)};
}
