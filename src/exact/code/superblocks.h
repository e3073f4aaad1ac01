// Superblocks: the program's instructions, decoded once, in stretches that end at an unconditional
// transfer. ledger/layout.h says how they are counted. The caller holds the process lock.
#pragma once

#include "exact/arch.h"
#include "exact/process.h"
#include "exact/simulation/state.h"

struct position {
    struct superblock *superblock;
    uint16_t ordinal;
    uint16_t offset;
};

struct superblock {
    uint64_t address;
    uint32_t first;  // the number of its first instruction
    uint32_t memory; // about the bytes that it takes with its fragments, until they are waste
    uint32_t module_offset; // of its address, from the start of the module's record; or its piece's
    uint16_t size;
    uint16_t count;
    struct instruction *instructions; // a last one of kind INSTRUCTION_ONWARD is not in `count`
    const uint8_t *bytes;
    struct fragment *fragments; // those that start in it
    const struct ledger_superblock *record;
    const struct ledger_piece *piece;  // if it is generated
    struct position next;              // what it falls into, if anything
    struct superblock *sources;        // the superblocks that fall into it
    struct superblock *next_source;    // of `next`
    struct hot_path *path;             // if it is a copy for one; see path_copy.h
    const struct superblock *original; // likewise: the one that it is a copy of a part of
    bool is_volatile; // `bytes` is a copy, and memory may differ from it at any time
    bool is_own;
    bool dead;
    uint8_t allocator; // the enum allocator_kind of the function that starts here
};

// A superblock like `draft`, with a copy of its `instructions`.
struct superblock *superblocks_allocate(const struct superblock *draft,
                                        const struct instruction *instructions);
// Numbers its instructions, and gives it a record in the ledger with the other three arguments.
void superblocks_add(struct superblock *superblock, uint32_t module, uint64_t address,
                     const struct ledger_instruction *counted);

// Only among the superblocks that there are, and never among the copies for hot paths.
bool superblocks_look_up(uint64_t address, struct position *position);
// Decodes the code at `address` unless it is known. False if the CPU could not fetch it. Goes
// native if it cannot be translated.
bool superblocks_find(uint64_t address, struct position *position);
// The superblock that holds the instruction with this number.
struct superblock *superblocks_numbered(uint32_t number);

// The code is gone. Its memory here stays until a flush, since a thread may still be in one of its
// fragments.
void superblocks_discard(struct range range);
void superblocks_discard_volatile(struct range range);
// The code may change or stop being executable. True if any was there. Volatile superblocks are
// kept, since such code often changes back.
bool superblocks_withdraw(struct range range);
// That variant of all code is translated again when it is next reached.
void superblocks_drop_variant(enum variant variant);
// Every thread in the code cache comes to the dispatcher at its next taken branch.
void superblocks_suspend_all(void);

struct cache_use {
    size_t bytes;
    size_t waste; // of those: for code that has gone or changed
};

extern struct cache_use cache_use;

// Notes the memory of a fragment that enters `superblock` from the instruction numbered `from`.
void superblocks_charge(struct superblock *superblock, uint32_t from, size_t bytes);

// Those since the last flush, in the order of their numbers; dead ones too.
struct superblock *const *superblocks_all(size_t *count);
uint32_t superblocks_instruction_count(void);
// For a flush.
void superblocks_forget_all(void);

static inline struct instruction position_instruction(struct position position)
{
    return position.superblock->instructions[position.ordinal];
}

static inline uint64_t position_address(struct position position)
{
    return position.superblock->address + position.offset;
}

static inline const uint8_t *position_bytes(struct position position)
{
    return position.superblock->bytes + position.offset;
}

static inline uint32_t position_number(struct position position)
{
    return position.superblock->first + position.ordinal;
}

// The instruction that this one falls into.
static inline struct position position_next(struct position position)
{
    position.offset += position_instruction(position).length;
    if (++position.ordinal == position.superblock->count && position.superblock->next.superblock)
        return position.superblock->next;
    return position;
}
