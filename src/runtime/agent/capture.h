// Takes a sample of the calling thread from the context of a signal.
#pragma once

#include <ucontext.h>

#include "ledger/sample.h"

// Memory that is known to be readable from the stack pointer on, if that lies in it.
struct stack_bounds {
    uint64_t end;
    uint64_t size;
};

// Fills in the registers of `sample`, and writes it. `*python_state` is for the next call.
void capture_sample(struct sample_ring *ring, struct sample *sample, const ucontext_t *context,
                    struct stack_bounds stack, uint64_t *python_state);
