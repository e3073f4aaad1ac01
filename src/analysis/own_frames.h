// Takes the frames through which fathom merely passes a call on out of a stack, since a bare run
// would not have them. Those in which fathom works itself stay, so that its cost shows.
#pragma once

#include "analysis/stack.h"

struct own_frames {
    const struct profile *profile;
    uint8_t *kinds; // by module id; each is found when it is first needed
};

void own_frames_init(struct own_frames *own, const struct profile *profile);
void own_frames_deinit(struct own_frames *own);

// Of a stack that has the innermost frame first.
void own_frames_drop(struct own_frames *own, location_list *stack);
