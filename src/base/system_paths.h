// Tells from its path whether a program or a library came with the operating system or with fathom.
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

// Whole folder names are matched, since /libs or /binaries may well hold the user's own code.
static inline bool path_is_in_system_libraries(const char *path)
{
    return fnmatch("/?(usr/)lib?(32|64|x32|exec)/*", path, FNM_EXTMATCH) == 0;
}

static inline bool path_is_systems(const char *path)
{
    return path_is_in_system_libraries(path) ||
           fnmatch("/?(usr/)?(s)bin/*", path, FNM_EXTMATCH) == 0;
}

static inline bool path_is_systems_shared_library(const char *path)
{
    return path_is_in_system_libraries(path) && fnmatch("*.so*", path, 0) == 0;
}

static inline bool path_is_fathoms(const char *path)
{
    return fnmatch("*/@(libexec/fathom/*|libfathom*.so*)", path, FNM_EXTMATCH) == 0;
}
