// Lets a thread that goes native finish a call that we have interrupted. The rest of the call needs
// other arguments, and the program must get its own back, so the thread starts at
// context_finish_call. What that needs lies on the program's stack, which is where handlers and
// garbage collectors expect a thread to be.
#include "exact/kernel/timeouts.h"
#include "exact/program_memory.h"

struct frame {
    struct syscall original;
    uint64_t next_pc;
    struct resumed_call resumed;
};

_Static_assert(sizeof(struct frame) == RESUMED_FRAME_SIZE, "");
_Static_assert(offsetof(struct frame, next_pc) == RESUMED_FRAME_PC, "");
_Static_assert(offsetof(struct frame, resumed.on_timeout) == RESUMED_FRAME_ON_TIMEOUT, "");

void arch_resume_call_natively(struct thread *thread)
{
    static const uint8_t argument_registers[] = {RDI, RSI, RDX, R10, R8, R9};
    struct registers *registers = &thread->context.registers;
    struct frame frame = {arch_syscall(registers), thread->pc + SYSCALL_SIZE, {0}};
    uint64_t address = registers->of[RSP] - RED_ZONE - sizeof frame;
    if (thread->signals.paused_call.next_pc != frame.next_pc ||
        !timeouts_plan(&frame.resumed, address + offsetof(struct frame, resumed), &frame.original,
                       thread->signals.paused_call.began_ns, program_read) ||
        !program_write(address, &frame, sizeof frame))
        return;
    for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
        registers->of[argument_registers[i]] = frame.resumed.call.arguments[i];
    registers->of[RAX] = (uint64_t)frame.resumed.call.number;
    registers->of[RSP] = address;
    thread->pc = (uint64_t)context_finish_call;
}
