// A jump that works wherever it is copied to. Its last eight bytes say where it goes.

    .section .rodata
    .globl patch_jump, patch_jump_end
    .hidden patch_jump, patch_jump_end
    .balign 4
patch_jump:
#if defined(__x86_64__)
    endbr64
    jmp *1f(%rip)
#else
    hint #34 // bti c
    ldr x16, 1f
    br x16
#endif
1:  .quad 0
patch_jump_end:

    .section .note.GNU-stack, "", %progbits
