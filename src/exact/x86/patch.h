// Changes code that other threads may be running. Each change is one store that they see whole.
#pragma once

#include "exact/code/fragment.h"

// Instruction fetch may see half of a store that crosses a multiple of this.
enum {
    PATCH_WINDOW = 32
};

// Whether a landing tests with `loop`, which falls through on a match, but is slow on Intel's CPUs.
bool patch_checks_by_loop(void);

// Jumps to any address. It takes FAR_JUMP_SIZE bytes, which must be aligned to 8.
enum {
    FAR_JUMP_SIZE = 16
};
void patch_write_far_jump(uint8_t *code, const void *target);
