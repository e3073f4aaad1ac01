// Makes the kernel take the program's file, not the translator's, for the process's executable.
//
// /proc/PID/exe then leads to the running image however it is reached, for this process and all
// others, and the kernel refuses writes to the file with ETXTBSY. Children inherit both.
#pragma once

#include "exact/process.h"
#include "exact/start/initial_stack.h"

// Call it while the process has one thread. False if the kernel refuses; see start/traced_exec.h.
bool executable_replace(const struct initial_stack *stack, int fd);

// Whether a short-lived child can be made without a lasting effect. The first child in a new PID
// namespace would end that namespace as it exits.
bool executable_may_start_helper(void);

static inline const Elf64_Ehdr *executable_own_header(void)
{
    return (const Elf64_Ehdr *)process.translator.start;
}
