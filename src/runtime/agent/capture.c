#include "runtime/agent/capture.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "ledger/sample_ring.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/python.h"

static __thread __attribute__((tls_model("initial-exec"))) struct {
    uint64_t start;
    uint64_t end;
} readable;

// Not with memcpy, which a sanitizer would check against the program's red zones.
static size_t copy_own_stack(void *to, uint64_t from, size_t size)
{
    if (from < readable.start || from >= readable.end)
        return 0;
    size = MIN_OF(size, readable.end - from);
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *)to)[i] = ((const volatile uint64_t *)from)[i];
    return size;
}

// The kernel's copy stops safely at the end of any stack, but some containers deny it. It is asked
// of this thread, since the main one may have ended.
static size_t copy_memory(void *to, uint64_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied =
        raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid), &local, 1, &remote, 1, 0);
    if (copied == -EPERM || copied == -ENOSYS)
        return copy_own_stack(to, from, size);
    return copied < 0 ? 0 : (size_t)copied;
}

static void copy_registers(struct sample *sample, const mcontext_t *machine)
{
#if defined(__x86_64__)
    static const uint8_t in_dwarf_order[] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    for (size_t i = 0; i < COUNT_OF(in_dwarf_order); i++)
        sample->registers[i] = (uint64_t)machine->gregs[in_dwarf_order[i]];
    sample->pc = (uint64_t)machine->gregs[REG_RIP];
#else
    for (size_t i = 0; i < COUNT_OF(machine->regs); i++)
        sample->registers[i] = ((const volatile mcontext_t *)machine)->regs[i];
    sample->registers[SAMPLE_STACK_POINTER] = machine->sp;
    sample->pc = machine->pc;
#endif
}

void capture_sample(struct sample_ring *ring, struct sample *sample, const ucontext_t *context,
                    struct stack_bounds stack, uint64_t *python_state)
{
    copy_registers(sample, &context->uc_mcontext);
    uint64_t pointer = sample->registers[SAMPLE_STACK_POINTER];
    // What lies below the stack pointer's page may be a guard.
    readable.start = ALIGN_DOWN(pointer, agent.ledger.page_size);
    readable.end = stack.end - pointer < stack.size ? stack.end : 0;
    python_write_sample(ring, sample, copy_memory, python_state);
}
