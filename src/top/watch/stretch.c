#include "top/watch/stretch.h"

#include "isa/machine_code.h"

#if defined(__x86_64__) && !defined(FATHOM_HAS_ZYDIS)

struct code_mix stretch_mix(code_reader *read, void *context, uint64_t position)
{
    (void)read, (void)context, (void)position;
    return (struct code_mix){0};
}

#else

enum {
    REACH = 8192 // bytes; the longest unrolled kernels are about half as long
};

struct stretch {
    unsigned instructions;
    unsigned vector_instructions;
    unsigned vector_elements;
    uint64_t target; // of the branch that ends it, or 0
};

// Decodes from `start` to the first branch at or after `sampled`, and keeps what follows the branch
// before that one.
static struct stretch decode(code_reader *read, void *context, uint64_t start, uint64_t sampled)
{
    uint8_t code[2 * REACH];
    size_t size = read(context, start, code, sampled - start + REACH);
    struct stretch stretch = {0};
    for (size_t at = 0; at < size;) {
        struct step step = machine_code_step(code + at, size - at, start + at);
        unsigned lanes = instruction_vector_lanes(code + at, size - at);
        stretch.instructions++;
        stretch.vector_instructions += lanes > 0;
        stretch.vector_elements += lanes;
        at += step.length;
        if (step.kind == STEP_PLAIN || step.kind == STEP_PAUSE)
            continue;
        if (start + at > sampled) {
            stretch.target = step.kind == STEP_CALL ? 0 : step.target;
            break;
        }
        stretch = (struct stretch){0};
    }
    return stretch;
}

struct code_mix stretch_mix(code_reader *read, void *context, uint64_t position)
{
    // Code cannot be decoded backwards, but a loop's branch tells where it starts.
    struct stretch stretch = decode(read, context, position, position);
    if (stretch.target && stretch.target < position && position - stretch.target <= REACH)
        stretch = decode(read, context, stretch.target, position);
    if (!stretch.instructions)
        return (struct code_mix){0};
    return (struct code_mix){
        .samples = 1,
        .vector_samples = stretch.vector_instructions > 0,
        .vector_instructions = (double)stretch.vector_instructions / stretch.instructions,
        .vector_elements = (double)stretch.vector_elements / stretch.instructions,
    };
}

#endif
