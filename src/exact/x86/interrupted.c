// Reads and changes the state that the kernel saved when a signal came.
#include <errno.h>

#include "exact/thread.h"
#include "exact/x86/assembler.h"

uint64_t interrupted_pc(const struct kernel_ucontext *context)
{
    return (uint64_t)context->registers[REG_RIP];
}

struct fault_details interrupted_fault(const struct kernel_ucontext *context)
{
    const greg_t *registers = context->registers;
    return (struct fault_details){registers[REG_TRAPNO], registers[REG_ERR], registers[REG_CR2]};
}

bool arch_fault_is_write(const struct fault_details *details)
{
    enum {
        PAGE_FAULT_WRITE = 2
    };
    return details->error & PAGE_FAULT_WRITE;
}

void interrupted_divert(struct kernel_ucontext *context, const void *code)
{
    context->registers[REG_RIP] = (greg_t)code;
    context->registers[REG_EFL] &= ~FLAG_TRAP;
}

void interrupted_call(struct kernel_ucontext *context, void (*function)(struct thread *),
                      struct thread *thread)
{
    context->registers[REG_RIP] = (greg_t)function;
    context->registers[REG_RDI] = (greg_t)thread;
    context->registers[REG_RSP] = (greg_t)thread->context.stack - (greg_t)sizeof(uint64_t);
    context->registers[REG_EFL] = 0;
}

// The `syscall` instruction leaves the address after it in RCX.
bool interrupted_call_failed(const struct kernel_ucontext *context)
{
    const greg_t *registers = context->registers;
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

// libc sets the number just before most of its calls.
long interrupted_call_number(const struct kernel_ucontext *context)
{
    uint32_t number;
    uint64_t after_call = interrupted_pc(context);
    uint64_t move = after_call - SYSCALL_SIZE - sizeof number - 1;
    if (move / PAGE != after_call / PAGE || *(const uint8_t *)move != OPCODE_MOVE_IMMEDIATE + RAX)
        return -1;
    memcpy(&number, (const uint8_t *)move + 1, sizeof number);
    return number;
}

void interrupted_repeat_call(struct kernel_ucontext *context, long number)
{
    context->registers[REG_RAX] = number;
    context->registers[REG_RIP] -= SYSCALL_SIZE;
}

void interrupted_finish_call(struct kernel_ucontext *context, long result)
{
    context->registers[REG_RAX] = result;
    context->registers[REG_RIP] += SYSCALL_SIZE;
}
