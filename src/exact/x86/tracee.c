// Redirects a process that ptrace has stopped before its first instruction.
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "base/raw_syscall.h"
#include "exact/arch.h"

// It calls mmap with the arguments in the registers, and jumps to the offset RBX in the mapping.
extern const uint64_t context_map_and_enter[], context_map_and_enter_end[];

// The kernel has cleared all registers, so the address and the offset for mmap are 0 already.
void arch_divert_tracee(long pid, int fd, uint64_t size, uint64_t entry)
{
    struct user_regs_struct registers = {0};
    raw_syscall(SYS_ptrace, PTRACE_GETREGS, pid, NULL, &registers);
    uint64_t bytes = (uint64_t)context_map_and_enter_end - (uint64_t)context_map_and_enter;
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        raw_syscall(SYS_ptrace, PTRACE_POKETEXT, pid, registers.rip + i * sizeof(uint64_t),
                    context_map_and_enter[i]);
    registers.rsi = size;
    registers.rdx = PROT_READ | PROT_WRITE | PROT_EXEC;
    registers.r10 = MAP_PRIVATE;
    registers.r8 = (uint64_t)fd;
    registers.rbx = entry;
    raw_syscall(SYS_ptrace, PTRACE_SETREGS, pid, NULL, &registers);
}
