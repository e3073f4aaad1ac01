// Runs: the program's instructions, decoded once, in stretches that end at an unconditional
// transfer. ledger/layout.h says how they are counted. The caller holds the process lock.
#pragma once

#include "exact/process.h"
#include "exact/x86/instruction.h"

struct run {
    uint64_t address;
    const uint8_t *bytes;
    struct run *next; // the run that it falls into
    struct run *previous;
    struct fragment *fragments; // those that start in it
    const struct ledger_run *record;
    uint32_t first; // the number of its first instruction
    uint16_t size;
    uint16_t count;
    bool is_volatile; // `bytes` is a copy, and memory may differ from it at any time
    bool dead;
    struct instruction instructions[]; // a last one of kind INSTRUCTION_ONWARD is not in `count`
};

struct position {
    struct run *run;
    uint16_t ordinal;
    uint16_t offset;
};

// Decodes the code at `address` unless it is known. False if the CPU could not fetch it. Goes
// native if it cannot be translated.
bool runs_find(uint64_t address, struct position *position);
// The run that holds the instruction with this number.
struct run *runs_numbered(uint32_t number);

// The code is gone.
void runs_discard(struct range range);
// The code may change or stop being executable. True if any was there.
bool runs_withdraw(struct range range);
// Memory differs from a volatile run. It is kept, since such code often changes back.
void runs_suspend(struct run *run);

static inline struct instruction position_instruction(struct position position)
{
    return position.run->instructions[position.ordinal];
}

static inline uint64_t position_address(struct position position)
{
    return position.run->address + position.offset;
}

static inline const uint8_t *position_bytes(struct position position)
{
    return position.run->bytes + position.offset;
}

static inline uint32_t position_number(struct position position)
{
    return position.run->first + position.ordinal;
}

// The instruction that this one falls into.
static inline struct position position_next(struct position position)
{
    position.offset += position_instruction(position).length;
    if (++position.ordinal == position.run->count && position.run->next)
        return (struct position){position.run->next, 0, 0};
    return position;
}
