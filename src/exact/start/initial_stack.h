// The stack that the kernel made for the translator becomes the program's own.
#pragma once

#include "exact/process.h"
#include "loader/elf_file.h"
#include <sys/prctl.h>

struct initial_stack {
    uint64_t *top;
    size_t argument_count;
    const char **arguments;
    char **environment;
    Elf64_auxv_t *auxiliary;
};

void initial_stack_init(struct initial_stack *stack, uint64_t *top);
// The value of an auxiliary entry, or 0.
uint64_t initial_stack_value(const struct initial_stack *stack, uint64_t type);

// Moves the last entry of the environment into `entry`. False if there is none, or it is too long.
bool initial_stack_take_handoff(struct initial_stack *stack, struct raw_text *entry);
// Makes the auxiliary vector, the process's name and its files in /proc those of the program.
void initial_stack_hand_over(struct initial_stack *stack, const struct elf_file *program,
                             uint64_t interpreter_base, const char *name);
// The process's layout as prctl(PR_SET_MM_MAP) takes it, with an empty heap at `heap`.
struct prctl_mm_map initial_stack_describe(const struct initial_stack *stack, struct range code,
                                           uint64_t heap);
