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
        "__asan_init",
        "__tsan_init",
        "__msan_init",
        "__lsan_init",
        "__hwasan_init",
        // GCC's static runtimes export only what they intercept, and no one else uses this.
        "__wunderflow",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes) && (*name == 'l' || *name == '_'); i++) {
        if (starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

bool sanitizer_is_library(const char *path)
{
    return is_sanitizer_name(path_file_name(path));
}

bool sanitizer_is_among(const char *names, size_t size)
{
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        if (is_sanitizer_name(name))
            return true;
    }
    return false;
}
