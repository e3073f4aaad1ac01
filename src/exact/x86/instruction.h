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
    // These four end a superblock of a hot path. They fall into the next one if the branch is
    // taken, or if the target is the expected one. Otherwise they take an edge.
    INSTRUCTION_FOLLOWED_CONDITIONAL,
    INSTRUCTION_EXPECTED_JUMP,
    INSTRUCTION_EXPECTED_CALL,
    INSTRUCTION_EXPECTED_RETURN,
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
    uint32_t kind : 5;
    uint32_t modrm_offset : 4;
    uint32_t immediate_size : 3; // of a branch or return
    uint32_t rip_relative : 1;
    uint32_t overwrites_flags : 1; // all that `inc` changes, without reading them
    uint32_t needs_carry : 1;      // of those: it reads or keeps that flag, which `inc` spares
    uint32_t accesses_memory : 1;
    uint32_t stores : 1;
    uint32_t has_units : 1;
    // These three are for hot paths; see checks.h.
    uint32_t is_inlined : 1; // a call whose return is on the path too
    uint32_t is_checked : 1; // an expected target is certain by then
    uint32_t has_checks : 1; // early ones go before it
    uint32_t unused : 7;
};

// Whether it is a transfer that always goes where its superblock falls.
static inline bool instruction_is_followed(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_FOLLOWED_JUMP ||
           instruction.kind == INSTRUCTION_FOLLOWED_CALL || instruction.is_checked;
}

static inline bool instruction_is_expected(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_EXPECTED_JUMP &&
           instruction.kind <= INSTRUCTION_EXPECTED_RETURN;
}

static inline bool instruction_is_call(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_FOLLOWED_CALL ||
           instruction.kind == INSTRUCTION_EXPECTED_CALL || instruction.kind == INSTRUCTION_CALL ||
           instruction.kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool instruction_is_return(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_RETURN ||
           instruction.kind == INSTRUCTION_EXPECTED_RETURN;
}

static inline bool instruction_can_be_followed(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_CONDITIONAL ||
           (instruction.kind >= INSTRUCTION_JUMP && instruction.kind < INSTRUCTION_RETURN) ||
           (instruction.kind == INSTRUCTION_RETURN && !instruction.immediate_size);
}

// For the last instruction of a superblock that is to fall into that instruction's target.
static inline void instruction_follow(struct instruction *instruction)
{
    static const uint8_t followed[] = {
        [INSTRUCTION_CONDITIONAL] = INSTRUCTION_FOLLOWED_CONDITIONAL,
        [INSTRUCTION_JUMP] = INSTRUCTION_FOLLOWED_JUMP,
        [INSTRUCTION_CALL] = INSTRUCTION_FOLLOWED_CALL,
        [INSTRUCTION_INDIRECT_JUMP] = INSTRUCTION_EXPECTED_JUMP,
        [INSTRUCTION_INDIRECT_CALL] = INSTRUCTION_EXPECTED_CALL,
        [INSTRUCTION_RETURN] = INSTRUCTION_EXPECTED_RETURN,
    };
    instruction->kind = followed[instruction->kind];
}

static inline bool instruction_is_indirect(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_INDIRECT_JUMP && instruction.kind <= INSTRUCTION_RETURN;
}

static inline bool instruction_ends_superblock(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_JUMP;
}
