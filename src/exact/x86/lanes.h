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

// Before the builder's instruction, which is masked. False if the caller must count its lanes.
bool lanes_hold(struct builder *builder);

// The instructions that come before the held masks must be counted, or UINT_MAX if none is held.
unsigned lanes_distance(const struct builder *builder);
// When that is 0. Changes the flags.
void lanes_count(struct builder *builder);
