// The data flow of x86-64 instructions.
#pragma once

#include "isa/data_flow.h"
#include "isa/x86/decoder.h"

bool x86_data_flow(const uint8_t *code, size_t size, uint64_t address, struct data_flow *flow);

// The explicit operands, without an opmask. Where the result is also a source, it is the first.
struct flow_operands {
    uint8_t result;
    uint8_t sources[4]; // FLOW_NONE after the last
    unsigned bits;      // of the widest vector register, or 0
};

// These say what it does, once its reads, writes and memory are known.
void x86_flow_of_integer(const struct decoded *decoded, const struct flow_operands *operands,
                         struct data_flow *flow);
void x86_flow_of_vector(const struct decoded *decoded, const struct flow_operands *operands,
                        struct data_flow *flow);

static inline void flow_set_formula(struct data_flow *flow, enum flow_formula formula,
                                    uint8_t first, uint8_t second)
{
    flow->formula = formula;
    flow->first = first;
    flow->second = second;
}

// Such as a register less itself. Cores see that it waits for nothing.
static inline void flow_set_constant(struct data_flow *flow, int64_t constant)
{
    flow->reads = 0;
    flow->operations[0] = TIMED_NOTHING;
    flow->constant = constant;
    flow_set_formula(flow, FORMULA_COPY, FLOW_CONSTANT, FLOW_NONE);
}
