// What the translator remembers of an instruction: enough to copy it without decoding it again.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    LONGEST_INSTRUCTION = 15
};

enum instruction_kind {
    INSTRUCTION_PLAIN,
    INSTRUCTION_CONDITIONAL,
    INSTRUCTION_LOOP, // loop, loope, loopne and jrcxz, which have no long form
    // Direct transfers to the instruction that their superblock falls into.
    INSTRUCTION_FOLLOWED_JUMP,
    INSTRUCTION_FOLLOWED_CALL,
    // Nothing falls out of the rest.
    INSTRUCTION_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_INDIRECT_JUMP,
    INSTRUCTION_INDIRECT_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_SYSCALL,
    INSTRUCTION_TRAP, // raises a signal, or may set the trap flag
    INSTRUCTION_BREAKPOINT,
    INSTRUCTION_ONWARD, // no instruction: the superblock was cut here
};

struct instruction {
    uint32_t length : 4;
    uint32_t kind : 4;
    uint32_t modrm_offset : 4;
    uint32_t immediate_size : 3; // of a branch or return
    uint32_t rip_relative : 1;
    uint32_t overwrites_flags : 1; // all that `inc` changes, without reading them
    uint32_t needs_carry : 1;      // of those: it reads or keeps that flag, which `inc` spares
    uint32_t accesses_memory : 1;
    uint32_t stores : 1;
    uint32_t has_units : 1;
    uint32_t unused : 11;
};

static inline bool instruction_is_followed(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_FOLLOWED_JUMP ||
           instruction.kind == INSTRUCTION_FOLLOWED_CALL;
}

static inline bool instruction_is_indirect(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_INDIRECT_JUMP && instruction.kind <= INSTRUCTION_RETURN;
}

static inline bool instruction_ends_superblock(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_JUMP;
}
