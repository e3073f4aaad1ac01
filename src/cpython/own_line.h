// The one line of a stack that says most: the innermost that is the user's own.
#pragma once

#include "cpython/stack.h"

// It has a fixed size and no pointers, so that a ledger can hold it.
struct python_line {
    uint32_t line; // 0 if there is none
    uint32_t first_line;
    char function[120]; // cut if it is longer
    char file[512];
};

// Returns whether the line is the user's. If the stack has none such, it is the innermost. `stack`
// may be NULL.
bool python_own_line(const struct python_stack *stack, struct python_line *line);

// For a line that comes from a ledger.
static inline void python_line_terminate(struct python_line *line)
{
    line->function[sizeof line->function - 1] = line->file[sizeof line->file - 1] = '\0';
}
