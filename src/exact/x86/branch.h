// Translates transfers of control. The program's stack holds only its own return addresses.
#pragma once

#include "exact/x86/builder.h"

unsigned branch_condition(struct position position);

// The builder's instruction is conditional. Advances past it, and gives the exit for when it is
// taken, or for when it is not if it is followed.
struct exit *branch_conditional(struct builder *builder);
// The builder's instruction is followed, or has an expected target. Advances to that target.
void branch_follow(struct builder *builder);
// The builder's instruction ends its superblock. If it is indirect, it also steps `counter`, unless
// that has been done.
void branch_end_superblock(struct builder *builder, uint32_t counter);

// Makes the builder's indirect branch, whose target is not the expected one, and steps `counter`.
void branch_after_misprediction(struct builder *builder, uint32_t counter);

// These start a landing, and the fragment after a real call. They leave the borrowed registers
// spilled.
void branch_check_target(struct builder *builder, struct landing *landing);
void branch_check_return(struct builder *builder);
