#include "loader/sanitizers.h"

#include "base/macros.h"
#include "base/text.h"

static bool is_sanitizer_name(const char *name)
{
    static const char prefixes[][20] = {
        "libasan.so",
        "libtsan.so",
        "liblsan.so",
        "libhwasan.so",
        "libclang_rt.asan",
        "libclang_rt.tsan",
        "libclang_rt.hwasan",
        "__asan_init",
        "__tsan_init",
        "__msan_init",
        "__lsan_init",
        "__hwasan_init",
        // GCC's static runtimes export only what they intercept, and no one else uses these.
        "__wunderflow",
        "mcheck_pedantic",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes) && (*name == 'l' || *name == '_' || *name == 'm');
         i++) {
        if (name[1] == prefixes[i][1] && starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

bool sanitizer_is_library(const char *path)
{
    return is_sanitizer_name(path_file_name(path));
}

bool sanitizer_is_listed(const char *libraries)
{
    for (const char *at = libraries; *at; at++) {
        bool starts_name = at == libraries || at[-1] == '/' || at[-1] == ':' || at[-1] == ' ';
        if (starts_name && is_sanitizer_name(at))
            return true;
    }
    return false;
}

bool sanitizer_is_among(const char *names, size_t size)
{
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        if (is_sanitizer_name(name))
            return true;
    }
    return false;
}
