// Instructions as text.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct instruction_text {
    char text[160];
};

// `machine` is ELF's number for the instruction set, which need not be this machine's. x86-64 is
// given in Intel's syntax. What this build cannot decode is given as its bytes.
struct instruction_text disassemble(unsigned machine, const uint8_t *code, size_t size,
                                    uint64_t address);
