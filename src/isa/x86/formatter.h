// x86-64 instructions in Intel's syntax.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// False if the bytes are no instruction, or its text does not fit.
bool x86_format(const uint8_t *code, size_t size, uint64_t address, char *text, size_t capacity);
