// Recognises sanitizers, which lay claim to the whole address space.
#pragma once

#include "exact/start/elf_file.h"

bool sanitizer_is_library(const char *path);
// Whether a mapped program needs one, or has one linked in.
bool sanitizer_is_in(const struct elf_file *program);
