// Which of the program's memory is in huge pages, for the TLB's model. It goes by what the program
// asks for and what the kernel is set to do, not by what the kernel could find room for.
#pragma once

#include "exact/arch.h"

// After any call that changes the address space. It gives `result` back.
long huge_pages_follow(const struct syscall *call, long result);

bool huge_pages_hold(uint64_t address);
