// Where fathom's own files are. The tree is relocatable, so they are found from the executable.
#pragma once

#include <stdbool.h>

#ifdef FATHOM_HAS_ZYDIS
#define HAS_TRANSLATOR true
#else
#define HAS_TRANSLATOR false
#endif

// What it would take, where there is none.
#ifdef __x86_64__
#define TRANSLATOR_NEEDS "a build with Zydis"
#else
#define TRANSLATOR_NEEDS "an x86-64 machine"
#endif

// PREFIX/`relative`, where this program is in PREFIX/bin. The caller frees it.
char *install_path(const char *relative);
