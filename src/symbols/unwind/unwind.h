// Walks a stack from an interrupted instruction to the thread's first function.
#pragma once

#include "symbols/unwind/address_space.h"

typedef ARRAY(uint32_t) pc_list;

struct call_stack {
    pc_list pcs;              // from the innermost; the last is PC_CUT if the walk did not finish
    ARRAY(uint64_t) pointers; // the stack pointer in each of those but PC_CUT
    uint64_t end;             // of the stack, if the walk finished; else 0
    uint64_t missing;         // if not 0, the word for want of which it did not
    bool unknown_code;        // it met an address in no known mapping
};

// Replaces the contents of `stack`, whose lists are used again.
void unwind(struct address_space *space, uint64_t time_ns, struct frame frame,
            struct stack_memory memory, struct call_stack *stack);
