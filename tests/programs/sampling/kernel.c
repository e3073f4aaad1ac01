// Calls, through a pointer, assembly that has no unwinding rules and moves its stack as BLAS does.
#include "planted.h"

void kernel(long turns);
__asm__(".text\n"
        ".globl kernel\n"
        ".type kernel, @function\n"
        "kernel:\n"
        "    push %rbx\n"
        "    mov %rsp, %rbx\n"
        "    sub $8192, %rsp\n"
        "    and $-4096, %rsp\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    mov %rbx, %rsp\n"
        "    pop %rbx\n"
        "    ret\n"
        ".size kernel, . - kernel\n");

static void (*volatile chosen)(long) = kernel;

FRAME static void driver(void)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.3) {
        fprintf(stderr, "%.0d", 0); // leaves stale return addresses in the kernel's frame
        chosen(100000000);
    }
}

MAIN_WITH_SCENARIOS(SCENARIO(driver))
