// The conventions of x86-64 Linux for calls, system calls and the segment registers.
#include "exact/x86/abi.h"

#include <asm/prctl.h>
#include <errno.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "exact/kernel/syscalls.h"
#include "exact/native.h"
#include "exact/program_memory.h"

enum {
    ENABLE_SHADOW_STACK = 0x5001,
    SHADOW_STACK_STATUS = 0x5005,
};

static bool has_fsgsbase;

void arch_init(uint64_t hardware_capabilities)
{
    has_fsgsbase = hardware_capabilities & HWCAP2_FSGSBASE;
}

uint64_t abi_exchange_fs_base(uint64_t base)
{
    uint64_t old = 0;
    if (has_fsgsbase) {
        __asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(old) : "r"(base) : "memory");
    } else {
        raw_syscall(SYS_arch_prctl, ARCH_GET_FS, &old);
        raw_syscall(SYS_arch_prctl, ARCH_SET_FS, base);
    }
    return old;
}

void arch_set_context(struct context *context)
{
    raw_syscall(SYS_arch_prctl, ARCH_SET_GS, context);
}

struct context *arch_context(void)
{
    return ((struct context __seg_gs *)0)->self;
}

void arch_init_context(struct context *context)
{
    context->self = context;
    return_cache_forget_all(context);
    for (unsigned width = 0; width < COUNT_OF(context->set_bits); width++) {
        uint8_t *table = context->set_bits[width];
        for (unsigned byte = 1; byte < COUNT_OF(context->set_bits[0]); byte++) {
            unsigned bits = byte & ((1U << (1 << width)) - 1);
            table[byte] = bits ? table[bits >> 1] + (bits & 1) : 0;
        }
    }
}

bool arch_context_register_is_taken(void)
{
    uint64_t base = 0;
    raw_syscall(SYS_arch_prctl, ARCH_GET_GS, &base);
    return base != 0;
}

bool arch_has_shadow_stack(void)
{
    uint64_t features = 0;
    raw_syscall(SYS_arch_prctl, SHADOW_STACK_STATUS, &features);
    return features != 0;
}

uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

void arch_pause(void)
{
    __builtin_ia32_pause();
}

bool arch_is_single_stepping(const struct registers *registers)
{
    return registers->flags & FLAG_TRAP;
}

void arch_registers_for_dwarf(const struct registers *registers, uint64_t *to)
{
    static const uint8_t dwarf_order[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
                                          R8,  R9,  R10, R11, R12, R13, R14, R15};
    for (size_t i = 0; i < COUNT_OF(dwarf_order); i++)
        to[i] = registers->of[dwarf_order[i]];
}

bool arch_prepare_call(struct registers *registers, uint64_t return_address)
{
    uint64_t top = registers->of[RSP] - sizeof return_address;
    if (!program_write(top, &return_address, sizeof return_address))
        return false;
    registers->of[RSP] = top;
    return true;
}

uint64_t arch_return_from_call(struct registers *registers)
{
    uint64_t return_address = *(const uint64_t *)registers->of[RSP];
    registers->of[RSP] += sizeof return_address;
    return return_address;
}

struct syscall arch_syscall(const struct registers *registers)
{
    const uint64_t *of = registers->of;
    return (struct syscall){(int)of[RAX], {of[RDI], of[RSI], of[RDX], of[R10], of[R8], of[R9]}};
}

void arch_finish_syscall(struct registers *registers, long result, uint64_t pc)
{
    registers->of[RAX] = (uint64_t)result;
    registers->of[RCX] = pc;
    registers->of[R11] = registers->flags;
}

long arch_perform_syscall(struct thread *thread, const struct syscall *call)
{
    const uint64_t no_base = 0;
    if (call->number != SYS_arch_prctl)
        return syscall_pass(thread, call);
    switch ((int)call->arguments[0]) {
    case ARCH_GET_GS:
        return program_write(call->arguments[1], &no_base, sizeof no_base) ? 0 : -EFAULT;
    case ARCH_SET_GS:
        native_give_up(LEDGER_NOTE_USES_GS);
    case ENABLE_SHADOW_STACK:
        native_give_up(LEDGER_NOTE_SHADOW_STACK);
    default:
        return syscall_pass(thread, call);
    }
}
