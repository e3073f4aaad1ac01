// Finds CPython in a program or library, by the symbols that it exports for extension modules.
#pragma once

#include "cpython/interpreter.h"

// Whether a library with this path is worth a look. A program always is.
bool python_file_may_be_library(const char *path);

// `fd` is an ELF file whose code is mapped at `address`, from `file_offset`. If it holds an
// interpreter and `python` has none yet, this describes it there. `helper` is the path of any file
// that is two folders below the installation's root, as those in libexec/fathom are.
void python_file_examine(struct python_interpreter *python, int fd, uint64_t address,
                         uint64_t file_offset, const char *helper);
