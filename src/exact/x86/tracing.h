// The code that a fragment has in addition during a burst: it writes the trace of simulate/trace.h.
//
// The fragment's instructions are cut into blocks. For each, two registers that the block does not
// use are borrowed: one points into the trace, and the other takes each address on its way there.
// The block is added to the trace just before its last instruction, which so finds every register
// in place. A signal in the middle of a block leaves it out of the trace. Nothing here changes the
// flags.
//
//     spill A, B; mov A, gs:[trace]
//     lea B, [rsi+rax*8]; mov [A+8], B;   movsd xmm0, [rsi+rax*8]
//                                         add rax, 1
//                                         cmp rax, rdx
//     mov B, block; mov [A], B; setne [A+7]; lea A, [A+16]; mov gs:[trace], A; restore A, B
//                                         jne ...
#pragma once

#include "exact/x86/builder.h"
#include "isa/x86/accesses.h"
#include "simulate/trace.h"

enum {
    TRACER_MOST_INSTRUCTIONS = 48
};

struct tracer {
    const struct traced_block *block; // NULL if it has nothing to trace
    enum reg cursor;
    enum reg scratch;
    unsigned count; // of its instructions
    unsigned done;
    unsigned words;  // written so far, with the header
    bool must_trace; // an indirect branch may lead here, and the trace must show its target
    struct planned_instruction {
        struct x86_access accesses[X86_MOST_ACCESSES];
        size_t access_count;
        struct unit_measure units;
        bool is_masked;
        bool legacy_encoding;
    } instructions[TRACER_MOST_INSTRUCTIONS];
};

// At the start of a fragment: leaves for the dispatcher if the trace is full.
void tracer_begin(struct tracer *tracer, struct builder *builder, bool is_landing);

// Before each instruction. A block that begins here may have up to `most_bytes` of code.
void tracer_before_instruction(struct tracer *tracer, struct builder *builder, unsigned most_bytes);

static inline bool tracer_is_in_block(const struct tracer *tracer)
{
    return tracer->done < tracer->count;
}
