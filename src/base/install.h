// Where fathom's own files are. The tree is relocatable, so they are found from the executable.
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
#define HAS_TRANSLATOR true
#else
#define HAS_TRANSLATOR false
#endif

// PREFIX/`relative`, where this program is in PREFIX/bin. The caller frees it.
char *install_path(const char *relative);
