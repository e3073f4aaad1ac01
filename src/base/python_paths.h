// What the names of Python's files tell. These need no libc.
#pragma once

#include "base/text.h"

// The module that holds all Python code, in the collector and in a profile.
#define PYTHON_MODULE "[python]"

// Whether the file came with Python or with a package, and so is not the user's own.
static inline bool python_path_is_installed(const char *path)
{
    // Packages also make functions from strings, and name them so.
    if (path[0] == '<')
        return starts_with(path, "<frozen ") || starts_with(path, "<__array_function__") ||
               starts_with(path, "<decorator-gen-") || starts_with(path, "<attrs generated");
    for (const char *at = path; *at; at++) {
        if (*at == '/' &&
            (starts_with(at, "/site-packages/") || starts_with(at, "/dist-packages/") ||
             starts_with(at, "/lib/python3.") || starts_with(at, "/lib64/python3.")))
            return true;
    }
    return false;
}

// Whether it is a part of the machinery behind `import`.
static inline bool python_path_is_importer(const char *path)
{
    return starts_with(path, "<frozen importlib._bootstrap");
}

// Whether the program or library holds nothing but the interpreter, as python3 and libpython do.
static inline bool python_path_is_interpreter(const char *path)
{
    const char *name = path_file_name(path);
    return starts_with(name, "python3") || starts_with(name, "libpython3") ||
           strcmp(name, "python") == 0;
}
