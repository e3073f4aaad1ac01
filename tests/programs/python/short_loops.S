// short_loops(rounds) does 8,000 FLOPs in each round. Its hot paths copy the inner loops once for
// each iteration, which makes more superblocks than one sample has room for.
    .text
    .globl short_loops
    .type short_loops, @function
short_loops:
    pxor %xmm0, %xmm0
1:  .rept 8
    mov $20, %edx
2:  mov $50, %eax
3:  addsd %xmm0, %xmm0
    dec %eax
    jnz 3b
    dec %edx
    jnz 2b
    .endr
    dec %rdi
    jnz 1b
    ret
    .size short_loops, . - short_loops
    .section .note.GNU-stack, "", @progbits
