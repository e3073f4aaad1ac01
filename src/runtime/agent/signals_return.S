// Where the sampling signal's handler returns to. Other architectures have this in the vdso.

#include <sys/syscall.h>

#if defined(__x86_64__)
    .text
    .globl signals_return
    .hidden signals_return
    .type signals_return, @function
signals_return:
    movq $SYS_rt_sigreturn, %rax
    syscall
    .size signals_return, . - signals_return
#endif

    .section .note.GNU-stack, "", %progbits
