// Which memory an x86-64 instruction touches, and which general registers it uses.
#pragma once

#include "isa/x86/classify.h"
#include "isa/x86/decoder.h"

enum {
    X86_MOST_ACCESSES = 2,
    X86_NO_REGISTER = -1,
};

// General registers are numbered as they are encoded.
struct x86_access {
    int8_t base;
    int8_t index; // of a gather or scatter: the number of a vector register
    uint8_t scale;
    bool is_relative;     // to the next instruction
    bool is_narrow;       // the address is cut to 32 bits
    bool is_thread_local; // relative to FS
    bool reads;
    bool writes;
    bool streams;        // a store that goes past the caches
    uint8_t index_bytes; // of one index of a gather or scatter; otherwise 0
    uint16_t bytes;      // of the operand; of one element in a gather, a scatter or a `rep`
    int64_t displacement;
};

// The addresses are those before the instruction runs. Prefetches and other hints touch nothing.
// `class` is the instruction's. Like the next, it calls nothing in Zydis or libc.
size_t x86_accesses(const struct decoded *decoded, const struct instruction_class *class,
                    struct x86_access accesses[X86_MOST_ACCESSES]);

// A bit for each one that it reads or writes, or that is part of an address.
uint16_t x86_general_registers(const struct decoded *decoded);
