// Lays out a fragment: where its counter goes, how far it reaches, and whether its loop is
// unrolled.
#pragma once

#include "exact/code/fragment.h"

struct entrance {
    uint32_t from;
    uint32_t counter; // or LEDGER_NONE
    struct position start;
};

// The caller holds the process lock. Goes native if there is no room.
struct fragment *translate(struct entrance entrance);
