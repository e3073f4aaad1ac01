// Lays out a fragment: where its counter goes, how far it reaches, and whether its loop is
// unrolled.
#pragma once

#include "exact/code/fragment.h"

// The caller holds the process lock. Goes native if there is no room.
struct fragment *translate(uint32_t from, struct position start);
