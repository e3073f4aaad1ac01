// Counts the active lanes of masked instructions at little cost. The mask is held in a borrowed
// register from the first instruction that uses it. Just before the program next overwrites the
// flags, its bits are counted, once for all the instructions that have used it:
//
//     spill r15; kmovb r15d, k1;                     vmovupd zmm0{k1}, [rsi+rax]
//                                                    vaddpd  zmm1{k1}, zmm1, zmm0
//     popcnt r15, r15; add gs:[A], r15; restore r15; add     rax, 64
//
// A signal in between finds the lanes in that register; see `struct held_mask`.
#pragma once

#include "exact/x86/builder.h"
#include "isa/x86/classify.h"

// Puts a bit for each lane of an instruction's mask into a general register. Gives the number of
// bits that may be set in it.
unsigned lanes_load_mask(struct builder *builder, struct unit_measure units, bool legacy_encoding,
                         enum reg into);

// Call this before copying a masked instruction. It returns false if the mask cannot be held, and
// the caller must then count the lanes itself.
bool lanes_hold(struct builder *builder);

// How many instructions may be copied before lanes_count is due, or UINT_MAX if no mask is held.
unsigned lanes_distance(const struct builder *builder);
// Adds the held masks to their counters, once that distance is 0. The code changes the flags.
void lanes_count(struct builder *builder);
