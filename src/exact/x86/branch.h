// Translates transfers of control. The program's stack holds only its own return addresses.
#pragma once

#include "exact/x86/builder.h"

uint64_t branch_target(struct position position);
unsigned branch_condition(struct position position);

// The builder's instruction is conditional. Advances past it, and gives the exit for when it is
// taken.
struct exit *branch_conditional(struct builder *builder);
// The builder's instruction ends its run.
void branch_end_run(struct builder *builder);

// Starts a landing. It leaves the borrowed registers spilled.
void branch_check_target(struct builder *builder, struct landing *landing);
