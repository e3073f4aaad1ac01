// A fragment is translated code for one way into a superblock: it counts that edge, and follows the
// superblock until a branch is taken. Falling through a branch therefore costs nothing.
#pragma once

#include "exact/arch.h"
#include "exact/code/superblocks.h"
#include "exact/simulation/state.h"
#include "exact/table.h"

// Where control comes from, if not from the conditional branch with that number.
#define FROM_ANYWHERE LEDGER_NONE       // the end of some superblock
#define FROM_LOOKUP (LEDGER_NONE - 1)   // likewise, by an indirect branch that may mean another
#define FROM_BEFORE (LEDGER_NONE - 2)   // the instruction before, so there is nothing to count
#define FROM_STEPPING (LEDGER_NONE - 3) // likewise, and only one instruction is run
#define FROM_LOOP (LEDGER_NONE - 4) // likewise, but iterations of the loop that it ends are counted
#define FROM_RETURN (LEDGER_NONE - 5) // like FROM_LOOKUP, by a return through the return cache
// The next two are for hot paths; see hot_paths.h.
#define FROM_RECORDING (LEDGER_NONE - 6)     // the dispatcher, which has counted the edge
#define FROM_MISPREDICTION (LEDGER_NONE - 7) // the check of its one instruction's target
#define FROM_LOWEST_SPECIAL FROM_MISPREDICTION

// How the state at a point in a fragment differs from the program's before the recovery point's
// instruction.
enum recovery_kind {
    RECOVERY_COPIES,        // not at all, and further instructions follow unchanged
    RECOVERY_BEFORE,        // not at all
    RECOVERY_FLAGS_LOST,    // the flags are a counter's, and the instruction will overwrite them
    RECOVERY_CHECKING,      // the flags are an early check's, and a fault here is not the program's
    RECOVERY_PUSHED,        // its return address is on the stack
    RECOVERY_UNITS_ADDED,   // its units are counted
    RECOVERY_REPEATS_ADDED, // the repeats that it has left are counted already
    RECOVERY_REPEATS_LEFT,  // likewise, but it has completed
    RECOVERY_IN_LOOKUP, // no instruction: a superblock has ended, and LOOKUP_TARGET says what is
                        // next
    RECOVERY_RETURNED,  // likewise, and the stack slot that held it has been overwritten
    RECOVERY_RETURNING, // likewise, and that slot is still to be popped
};

// Holds from `offset` in the fragment up to the next recovery point.
struct recovery_point {
    uint16_t offset;
    uint16_t ordinal; // instructions from the fragment's start
    uint16_t spilled; // a bit for each register whose value is in its spill slot
    uint8_t kind;
    uint8_t uncounted; // passes over the fragment's edge that are not counted yet
};

// Lanes that masked instructions have used, and that wait in a borrowed register to be counted.
struct held_mask {
    uint32_t first;   // an instruction's number
    uint32_t sharers; // bit N says that instruction `first` + N uses them
    // Offsets in the fragment from which the register has a bit for each lane, from which it has
    // their number, and from which they are in a counter.
    uint16_t loaded;
    uint16_t summed;
    uint16_t counted;
    uint8_t holder;
    uint8_t lanes : 7;
    uint8_t has_other_bits : 1; // above those of the lanes
};

enum exit_kind {
    EXIT_BRANCH,
    EXIT_CONTINUE, // the superblock goes on, in a fragment of its own
    EXIT_LOOP,    // likewise, after `from` uncounted iterations back to instruction number `target`
    EXIT_RETURN,  // reached by a return, which is most likely to `target`
    EXIT_SYSCALL, // `from` is its instruction, and `target` the address after it
    EXIT_STALE,   // memory no longer holds this code
    EXIT_STEP,
    // The next four are for hot paths; see hot_paths.h.
    EXIT_RECORDED_BRANCH, // a direct branch of a recording fragment, which is never linked
    EXIT_RECORDED_LOOKUP, // likewise an indirect one
    EXIT_MISPREDICTION,   // the indirect branch is made after all, in a fragment of its own
    EXIT_CHECK_FAILED,    // an early check has found another target than the expected one
    EXIT_TRACE_FULL,      // the fragment goes on after the exit, once the trace has been replayed
    // The fragment goes on after these too; see exact/objects/allocations.h.
    EXIT_ALLOCATING, // `target` is the function's kind
    EXIT_ALLOCATED,  // `target` is the address that a call has returned to
    EXIT_FREEING,
};

// Lies in the cold part of the arena. The branch goes to `stub` until it is linked.
struct exit {
    uint64_t target;
    struct exit *next_linked; // to the same fragment
    uint32_t from;
    uint32_t distance; // back to the end of the branch
    uint8_t branch_size;
    uint8_t kind;
    uint8_t stub[22];
};

// A landing is a fragment that indirect branches reach. It starts by checking their target, and
// passes the others on through `next`.
struct landing {
    struct table_node node; // by the slot in the lookup table
    struct fragment *fragment;
    struct landing *later; // in its chain; see landings.h
    uint64_t *next;
    uint8_t *check;
    bool enabled;
    bool is_busy;
};

struct fragment {
    uint8_t *code;
    struct superblock *superblock;
    struct fragment *next_in_superblock;
    struct exit *linked; // the exits that lead here
    struct landing *landing;
    struct hot_path *path; // the latest one for its edge
    uint32_t from;
    uint32_t counter;
    uint16_t ordinal; // in the superblock
    uint16_t offset;
    uint16_t size;
    uint16_t point_count;
    bool tracked;
    uint8_t variant;
    uint8_t entry;      // offset from `code`
    uint8_t mask_count; // they follow the points
    _Alignas(struct held_mask) struct recovery_point points[];
};

// The way into a superblock that a new fragment is for.
struct entrance {
    uint32_t from;
    uint32_t counter; // or LEDGER_NONE
    struct position start;
    enum variant variant;
};

static inline struct position fragment_start(const struct fragment *fragment)
{
    return (struct position){fragment->superblock, fragment->ordinal, fragment->offset};
}

static inline const struct held_mask *fragment_masks(const struct fragment *fragment)
{
    return (const struct held_mask *)(fragment->points + fragment->point_count);
}

static inline const uint8_t *fragment_entry(const struct fragment *fragment)
{
    return fragment->code + fragment->entry;
}

static inline uint8_t *exit_branch(const struct exit *exit)
{
    return (uint8_t *)exit - exit->distance - exit->branch_size;
}
