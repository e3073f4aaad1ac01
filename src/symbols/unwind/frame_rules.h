// DWARF's rules for getting from one stack frame to its caller's, in a form that is quick to apply.
#pragma once

#include <elfutils/libdw.h>

#include "isa/machine_code.h"
#include "ledger/sample_ring.h"

struct frame {
    uint64_t pc;
    bool called;    // `pc` is a return address, not that of an interrupted instruction
    uint32_t known; // a bit for each register
    uint64_t registers[SAMPLE_REGISTER_COUNT];
};

struct stack_memory {
    bool (*read)(void *context, uint64_t address, uint64_t *word);
    void *context;
    uint64_t missing; // the address of the last word that could not be read, or 0
};

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word);

struct frame_rules;

// NULL if the rules cannot be read.
struct frame_rules *frame_rules_create(Dwarf_Frame *source);
// The return address must be known.
struct frame_rules *frame_rules_of_epilogue(const struct epilogue *epilogue);
void frame_rules_destroy(struct frame_rules *rules);

enum frame_step {
    FRAME_STEPPED,
    FRAME_OUTERMOST,
    FRAME_LACKS_REGISTER,
    FRAME_FAILED, // see the memory's `missing`
};

// Changes `frame` into its caller's, or else leaves it as it is.
enum frame_step frame_rules_apply(const struct frame_rules *rules, struct stack_memory *memory,
                                  struct frame *frame);
