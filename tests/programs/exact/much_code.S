// Returns to so many places that the translator changes to real calls; see
// exact/code/retranslation.h. A program that has a libc calls it as a constructor.
        .text
        .globl reach_much_code
reach_much_code:
        .rept 2500
        call 1f
        .endr
        nop
1:      ret

        .section .init_array, "aw"
        .quad reach_much_code

        .section .note.GNU-stack, "", @progbits
