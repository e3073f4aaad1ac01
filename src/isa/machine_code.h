// What the programs outside the measured process need to know of this machine's instruction set.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
#if defined(__x86_64__)
    MACHINE_ID = EM_X86_64,
    MACHINE_GLOB_DAT = R_X86_64_GLOB_DAT,
    MACHINE_JUMP_SLOT = R_X86_64_JUMP_SLOT,
    MACHINE_IRELATIVE = R_X86_64_IRELATIVE,
#else
    MACHINE_ID = EM_AARCH64,
    MACHINE_GLOB_DAT = R_AARCH64_GLOB_DAT,
    MACHINE_JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    MACHINE_IRELATIVE = R_AARCH64_IRELATIVE,
#endif
    MACHINE_LONGEST_INSTRUCTION = 15,
};

enum step_kind {
    STEP_PLAIN,
    STEP_PAUSE, // a hint that the thread is spinning
    STEP_BRANCH,
    STEP_JUMP,
    STEP_CALL,
    STEP_END, // a return, a trap, or bytes that are no instruction
};

// One instruction's effect on the flow of control.
struct step {
    uint64_t address;
    uint64_t target; // of a direct transfer, or 0
    uint64_t slot;   // the fixed address that an indirect transfer reads its target from, or 0
    uint8_t length;  // at least 1
    bool is_nop;
    enum step_kind kind;
};

// This and machine_code_effect remember what they have decoded, so they serve one thread at a time.
struct step machine_code_step(const uint8_t *code, size_t size, uint64_t address);

// How much an instruction does, from least to most.
enum instruction_effect {
    EFFECT_MOVES,    // it loads or copies a value, jumps, or does nothing
    EFFECT_COMPUTES, // with integers; or it compares, branches or calls
    EFFECT_WORKS,    // it stores, or does floating-point arithmetic
};

enum instruction_effect machine_code_effect(const uint8_t *code, size_t size);

// The sets of general registers that an instruction reads and writes, with a bit for each.
struct register_use {
    uint32_t read;
    uint32_t written;
    uint64_t fixed_address; // that it computes or indexes from, as for a table; or 0
};

// It serves to find jump tables, and knows x86-64 alone.
struct register_use machine_code_register_use(const uint8_t *code, const struct step *step);

// Whether a loop with this body only reads memory and carries nothing from one iteration to the
// next, so that nothing but another thread can end it.
bool machine_code_only_watches(const uint8_t *code, size_t size);

// The GOT slot that a PLT stub jumps through, or 0.
uint64_t machine_code_stub_slot(const uint8_t *code, size_t size, uint64_t address);
// Whether the code is nothing but a jump through a slot, and padding.
bool machine_code_is_short_stub(const uint8_t *code, size_t size);

// The elements of a packed floating-point add, subtract, multiply, divide or square root, masks
// aside. 0 for any other instruction.
unsigned instruction_vector_lanes(const uint8_t *code, size_t size);

// A function's return address is `distance` bytes above where the register `base` points.
struct return_place {
    bool known;
    uint8_t base; // in DWARF's numbering
    uint32_t distance;
};

// Follows a function's first `size` bytes, up to its first call or jump. It is for code without
// unwinding rules, and knows x86-64 alone, where a return address is always on the stack.
struct return_place machine_code_return_place(const uint8_t *code, size_t size);

// A word of the stack, `distance` bytes above where the register `base` points.
struct stack_slot {
    bool known;
    uint8_t base; // in DWARF's numbering
    int64_t distance;
};

// Where a function will find its return address, and the registers that it restores.
struct epilogue {
    struct stack_slot return_address;
    struct stack_slot registers[16]; // in DWARF's numbering
};

// Copies up to `size` bytes of code, and returns how many there were.
typedef size_t code_reader(void *context, uint64_t address, void *to, size_t size);

// Follows the code from `address` to a return. It is for code whose functions have no known start,
// and knows x86-64 alone.
struct epilogue machine_code_epilogue(code_reader *read, void *context, uint64_t address);
