// The kinds of cause within the user's own instructions. To add one, write a function that reads
// the spot's account, works out the gain from the account as it would be after the change, and
// calls spot_offer. Then call it from causes_find, and describe it in docs/findings.md.
#pragma once

#include "analysis/diagnosis/spot.h"

void causes_find(const spot_list *spots);

// Each of these three returns true if it has explained the core's limit, with or without a finding,
// so that no other cause in the core needs to be tried.
bool cause_unoptimized(const struct spot *spot);
bool cause_division(const struct spot *spot);
bool cause_chain(const struct spot *spot);
// What the iterations of a loop with a chain wait for, as a clause.
const char *chain_in_words(const struct spot *spot);
void cause_misprediction(const struct spot *spot);

void cause_vectors(const struct spot *spot);
// What the model gives for the loop with the widest vectors that the build allows, over what it
// gives today; 1 if something in the code rules vectors out.
double vectors_factor(const struct spot *spot, unsigned changes);
// Whether errno is all that keeps a compiler which tries from vectorising it.
bool vectors_wait_for_errno(const struct spot *spot);

void cause_misses(const struct spot *spot);
void cause_streams(const struct spot *spot, const spot_list *spots);
bool streams_are_the_limit(const struct spot *spot);
bool cause_copying(const struct spot *spot);
bool cause_sharing(const struct spot *spot, const spot_list *spots);

// For a loop that got no finding.
void verdict_give(const struct spot *spot);
