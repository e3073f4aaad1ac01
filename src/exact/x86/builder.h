// A fragment while it is written. Its recovery points follow from the state that the writers keep
// here.
#pragma once

#include "exact/code/arena.h"
#include "exact/code/fragment.h"
#include "exact/x86/assembler.h"

enum {
    // A fragment is cut once it is past either of these, which leaves room for any one instruction.
    BUILDER_MOST_BYTES = 16 << 10,
    BUILDER_MOST_POINTS = 512,
    BUILDER_MOST_EXITS = 128,
    BUILDER_MOST_MASKS = 64,
    BUILDER_ROOM = 56 << 10,
};

struct builder {
    struct arena *arena;
    uint8_t *code;
    code_cursor at;
    struct position position; // of the instruction at hand
    // Wider than a recovery point's, or the compiler reads several with one load, which must wait
    // for their stores to reach the cache.
    unsigned ordinal;
    unsigned spilled;
    unsigned uncounted;
    uint8_t entry; // the fragment's
    enum variant variant;
    bool is_recording; // see code/recording.h
    uint16_t exit_count;
    uint16_t point_count;
    struct recovery_point points[2 * BUILDER_MOST_POINTS];
    // The rest is for lanes.h.
    struct held_mask masks[BUILDER_MOST_MASKS];
    uint8_t mask_count;
    uint8_t counted_masks;   // the others are still held
    uint16_t hold_end;       // the ordinal before which they are counted
    uint16_t unused_by_loop; // the registers that the loop being unrolled leaves alone
    uint16_t saved_for_loop; // those of them that are in their spill slots too
};

// The fragment will be within reach of `near`, if that can be done.
void builder_init(struct builder *builder, struct entrance entrance, uint64_t near,
                  unsigned alignment);
bool builder_is_full(const struct builder *builder);
struct fragment *builder_finish(struct builder *builder, struct entrance entrance);

// What follows is in this state, with the builder's instruction, spills and uncounted passes.
void builder_add_point(struct builder *builder, enum recovery_kind kind);
enum recovery_kind builder_last_kind(const struct builder *builder);
void builder_advance(struct builder *builder);

// These keep the kind of the last recovery point. `registers` has a bit for each.
void builder_spill(struct builder *builder, unsigned registers);
void builder_restore(struct builder *builder, unsigned registers);

enum {
    ALWAYS = -1,
    IF_NOT_EQUAL = 5,
    IF_NEGATIVE = 8,
};

// Branches to the dispatcher, on a condition code or ALWAYS.
struct exit *builder_exit(struct builder *builder, int condition, enum exit_kind kind,
                          uint64_t target, uint32_t from);
