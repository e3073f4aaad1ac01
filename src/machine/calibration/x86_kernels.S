// Loops that time one class of instruction each. In a latency kernel every instruction needs the
// result of the one before; in an interval kernel there are enough independent ones to keep all
// units busy. Each kernel adds its own row to the table `timing_kernels`.
//
// A kernel gets its number of rounds in rdi and the scratch memory in rsi. It may change every
// other register. The general ones start at 0, and r15 at 1.
#include "machine/calibration/x86_kernels.h"

#define GENERAL rax, rbx, rcx, rdx, rbp, r8, r9, r10, r11, r12, r13, r14
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13

    .section .data.rel.ro, "aw"
    .balign 8
    .globl timing_kernels, timing_kernels_end, timing_kernel_run
    .hidden timing_kernels, timing_kernels_end, timing_kernel_run
timing_kernels:

    .text
timing_kernel_run:
    .irp saved, rbx, rbp, r12, r13, r14, r15
    push %\saved
    .endr
    push %rdx
    .irp general, GENERAL
    xor %\general, %\general
    .endr
    mov $1, %r15d
    call *(%rsp)
    .irp saved, rdx, r15, r14, r13, r12, rbp, rbx
    pop %\saved
    .endr
    ret

// These load every vector register from the line at rax.
fill_xmm:
    .irp n, VECTORS, 14, 15
    movaps (%rax), %xmm\n
    .endr
    xor %eax, %eax
    ret
.irp r, ymm, zmm
fill_\r:
    .irp n, VECTORS, 14, 15
    vmovaps (%rax), %\r\()\n
    .endr
    xor %eax, %eax
    ret
.endr

nothing:
    ret

.macro kernel figure, count, needs=NEEDS_NOTHING, r=xmm, values=SCRATCH_DOUBLES, less
    .section .rodata
.Lfigure\@: .asciz "\figure"
.Lless\@: .asciz "\less"
    .section .data.rel.ro
    .quad .Lcode\@, .Lfigure\@, .Lless\@
    .long \count, \needs
    .text
.Lcode\@:
    lea \values(%rsi), %rax
    call fill_\r
.endm

.macro begin
    .balign 64
1:
.endm

.macro finish r=xmm
    dec %rdi
    jnz 1b
    .ifnc \r, xmm
    vzeroupper
    .endif
    ret
.endm

// General registers ------------------------------------------------------------------------------

// `step` is a macro that makes a register's next value from its last.
.macro general name, step, needs=NEEDS_NOTHING
    kernel \name\().latency, 48, \needs
    begin
    .rept 48
    \step %rax
    .endr
    finish
    kernel \name\().interval, 144, \needs
    begin
    .rept 12
    .irp general, GENERAL
    \step %\general
    .endr
    .endr
    finish
.endm

.macro integer_step r
    add %r15, \r
.endm
.macro shift_step r
    sar $3, \r
.endm
.macro scaled_add_step r
    lea 8(\r, %r15, 4), \r
.endm
.macro select_step r
    cmovne %r15, \r
.endm
.macro bit_count_step r
    popcnt \r, \r
.endm
.macro multiply_step r
    imul %r15, \r
.endm

    general integer, integer_step
    general shift, shift_step
    general scaled_add, scaled_add_step
    general select, select_step
    general bit_count, bit_count_step, NEEDS_SSE4
    general integer_multiply, multiply_step

// With nothing to wait for at all, the units are filled more evenly.
    kernel integer.interval, 145
    begin
    .rept 144
    cmp %r15, %rax
    .endr
    finish

// Most cores copy a register by renaming it.
    kernel move.latency, 48, less=integer.latency
    begin
    .rept 24
    mov %rax, %rbx
    add %r15, %rbx
    mov %rbx, %rax
    add %r15, %rax
    .endr
    finish

// A divider takes longer for a longer quotient. These are of middling length.
.macro divide name, a, d, divisor, dividend, value
    kernel \name\().latency, 8, less=integer.latency
    mov $1009, \divisor
    mov $\value, \dividend
    begin
    .rept 8
    xor %edx, %edx
    or \dividend, \a
    idiv \divisor
    .endr
    finish
    kernel \name\().interval, 8
    mov $1009, \divisor
    mov $\value, \dividend
    begin
    .rept 8
    xor %edx, %edx
    mov \dividend, \a
    idiv \divisor
    .endr
    finish
.endm

    divide divide_32, %eax, %edx, %ecx, %ebx, 0x2345678
    divide divide_64, %rax, %rdx, %rcx, %rbx, 0x23456789abc

    kernel load.latency, 32
    lea SCRATCH_FREE(%rsi), %rax
    lea 64(%rax), %rbx
    mov %rbx, (%rax)
    mov %rax, (%rbx)
    mfence
    begin
    .rept 32
    mov (%rax), %rax
    .endr
    finish

    kernel indexed_load.latency, 32
    begin
    .rept 32
    mov SCRATCH_ZEROS(%rsi, %rax), %rax
    .endr
    finish

    kernel extend.latency, 32, less=indexed_load.latency
    begin
    .rept 32
    movslq SCRATCH_ZEROS(%rsi, %rax), %rax
    .endr
    finish

// Neighbours, as in a walk through an array.
.macro each_word first, access
    .set place, \first
    .rept 96
    \access
    .set place, place + 8
    .endr
.endm

    kernel load.interval, 96
    begin
    each_word SCRATCH_ZEROS, "mov place(%rsi), %rax"
    finish

    kernel store.interval, 96
    begin
    each_word SCRATCH_FREE, "mov %rax, place(%rsi)"
    finish

.macro load_and_store loads
    kernel load_and_store.interval, 48*\loads+48
    begin
    .set place, 0
    .rept 48
    .rept \loads
    mov SCRATCH_ZEROS + place(%rsi), %rax
    .endr
    mov %rbx, SCRATCH_FREE + place(%rsi)
    .set place, place + 8
    .endr
    finish
.endm

    load_and_store 1
    load_and_store 2

// Some cores see that the two addresses are spelled alike, and pass the value on at no cost.
.macro forward name, store, load
    kernel \name\().latency, 16, less=integer.latency
    lea SCRATCH_FREE(%rsi), %rbx
    begin
    .rept 16
    \store
    \load
    add %r15, %rax
    .endr
    finish
.endm

    forward store, "mov %rax, (%rbx)", "mov (%rbx), %rax"
    forward aliased_store, "mov %rax, (%rbx, %rcx, 8)", "mov -8(%rbx, %r15, 8), %rax"
    forward narrow_store, "mov %eax, (%rbx)", "mov (%rbx), %rax"

    kernel atomic.latency, 8
    begin
    .rept 8
    lock xadd %rax, SCRATCH_FREE(%rsi)
    .endr
    finish

    kernel atomic.interval, 8
    begin
    .irp line, 0, 1, 2, 3, 4, 5, 6, 7
    lock add %r15, SCRATCH_FREE + 64 * \line(%rsi)
    .endr
    finish

// Control ----------------------------------------------------------------------------------------

    kernel branch.interval, 33
    begin
    .rept 32
    test %r15, %r15
    jz 2f
    .endr
2:
    finish


    kernel taken_branch.interval, 4
    begin
    .rept 3
    test %r15, %r15
    jnz 2f
    .balign 32
2:
    .endr
    finish

    kernel call.interval, 4
    begin
    .rept 4
    call nothing
    .balign 16
    .endr
    finish

    kernel indirect_jump.interval, 4
    begin
    .rept 4
    lea 2f(%rip), %rax
    jmp *%rax
    .balign 32
2:
    .endr
    finish

// The front end and the window -------------------------------------------------------------------

// Eight instructions, spread so that no kind of unit holds them up.
.macro mixture
    lea 1(%r15), %eax
    mov SCRATCH_ZEROS(%rsi), %ecx
    xorps %xmm15, %xmm14
    nop
    lea 2(%r15), %ebx
    mov SCRATCH_ZEROS + 8(%rsi), %edx
    lea 3(%r15), %ebp
    movaps %xmm15, %xmm14
.endm

    kernel issue_width, 241
    begin
    .rept 30
    mixture
    .endr
    finish

    kernel issue_width, 241
    begin
    .rept 60
    cmp %r15, %rax
    mov SCRATCH_ZEROS(%rsi), %ecx
    nop
    movaps %xmm15, %xmm14
    .endr
    finish

// The next round's chain can start once all that is left of this one fits in the queue.
    kernel integer_queue, 1
    begin
    xor %eax, %eax
    .rept QUEUE_CHAIN
    imul %r15, %rax
    .endr
    finish

    kernel vector_queue, 1
    begin
    movaps %xmm15, %xmm0
    .rept QUEUE_CHAIN
    mulsd %xmm15, %xmm0
    .endr
    finish

// As many fillers as the window holds are issued while the divisions run.
    kernel window, 1
    begin
    movaps %xmm15, %xmm0
    .rept WINDOW_DIVISIONS
    divsd %xmm15, %xmm0
    .endr
    .rept WINDOW_FILLERS / 8
    mixture
    .endr
    finish

// Between the kinds of register ------------------------------------------------------------------

// Only a round trip can be timed, and each way gets half.
.irp figure, to_vector.latency, from_vector.latency
    kernel \figure, 32
    begin
    .rept 16
    movq %rax, %xmm0
    movq %xmm0, %rax
    .endr
    finish
.endr

    kernel to_vector.interval, 56
    begin
    .rept 4
    .irp n, VECTORS
    movq %r15, %xmm\n
    .endr
    .endr
    finish

    kernel from_vector.interval, 56
    begin
    .rept 56
    ucomisd %xmm15, %xmm14
    .endr
    finish

// Vector registers -------------------------------------------------------------------------------

// The narrow kernels use SSE's encodings, so that they run on every x86-64 CPU.
.macro binary op, r, from, to
    .ifc \r, xmm
    \op %\r\()\from, %\r\()\to
    .else
    v\op %\r\()\from, %\r\()\to, %\r\()\to
    .endif
.endm

.macro unary op, r, from, to
    .ifc \r, xmm
    \op \from, \to
    .else
    v\op \from, \to
    .endif
.endm

// The forms of a step: each makes vector register `n` from itself, and from register 15.
.macro with_constant op, r, n
    binary \op, \r, 15, \n
.endm
.macro with_itself op, r, n
    unary \op, \r, %\r\()\n, %\r\()\n
.endm
.macro with_three op, r, n
    \op %\r\()15, %\r\()15, %\r\()\n
.endm
.macro by_bits op, r, n
    .ifc \r, xmm
    \op $1, %\r\()\n
    .else
    v\op $1, %\r\()\n, %\r\()\n
    .endif
.endm
.macro by_pattern op, r, n
    \op $0x1b, %\r\()\n, %\r\()\n
.endm
.macro by_conditions op, r, n
    \op %\r\()14, %\r\()15, %\r\()\n, %\r\()\n
.endm

.macro interval name, needs, r, form, op, values=SCRATCH_DOUBLES
    kernel \name\().interval, 112, \needs, \r, \values
    begin
    .rept 8
    .irp n, VECTORS
    \form \op, \r, \n
    .endr
    .endr
    finish \r
.endm

.macro vector name, needs, r, form, op, values=SCRATCH_DOUBLES
    kernel \name\().latency, 24, \needs, \r, \values
    begin
    .rept 24
    \form \op, \r, 0
    .endr
    finish \r
    interval \name, \needs, \r, \form, \op, \values
.endm

// Roots of roots would soon reach 1, for which some dividers have a short cut.
.macro square_root name, width, needs, r, ending, values
    kernel \name\().\width\().latency, 8, \needs, \r, \values, multiply.\width\().latency
    begin
    .rept 8
    with_itself sqrt\ending, \r, 0
    binary mul\ending, \r, 15, 0
    .endr
    finish \r
    kernel \name\().\width\().interval, 14, \needs, \r, \values
    begin
    .irp n, VECTORS
    unary movaps, \r, %\r\()15, %\r\()\n
    with_itself sqrt\ending, \r, \n
    .endr
    finish \r
.endm

// Some cores pass a sum to the next addition a cycle sooner than to anything else. Two operands are
// too few to do without chains, so the last kernel needs AVX.
.macro add_and_multiply width, needs, r, double
    kernel add_and_multiply.\width\().latency, 12, \needs, \r, less=multiply.\width\().latency
    begin
    .rept 12
    binary add\double, \r, 15, 0
    binary mul\double, \r, 15, 0
    .endr
    finish \r
    kernel add_and_multiply.\width\().interval, 112, \needs, \r
    begin
    .rept 8
    .irp n, VECTORS
    .if \n % 2
    binary add\double, \r, 15, \n
    .else
    binary mul\double, \r, 15, \n
    .endif
    .endr
    .endr
    finish \r
    .ifc \r, zmm
    kernel add_and_multiply.\width\().interval, 112, NEEDS_AVX512, \r
    .else
    kernel add_and_multiply.\width\().interval, 112, NEEDS_AVX2, \r
    .endif
    begin
    .rept 56
    vadd\double %\r\()15, %\r\()14, %\r\()0
    vmul\double %\r\()15, %\r\()14, %\r\()1
    .endr
    finish \r
.endm

// `single` and `double` are the endings of the mnemonics, and `move` that of a load or store.
.macro arithmetic width, needs, r, single, double, move, bytes
    vector add.\width, \needs, \r, with_constant, add\double
    vector multiply.\width, \needs, \r, with_constant, mul\double
    vector compare.\width, \needs, \r, with_constant, max\double
    vector divide_single.\width, \needs, \r, with_constant, div\single, SCRATCH_SINGLES
    vector divide_double.\width, \needs, \r, with_constant, div\double
    square_root sqrt_single, \width, \needs, \r, \single, SCRATCH_SINGLES
    square_root sqrt_double, \width, \needs, \r, \double, SCRATCH_DOUBLES
    add_and_multiply \width, \needs, \r, \double

    kernel vector_load.\width\().interval, 96, \needs, \r
    begin
    .set place, 0
    .rept 96
    unary \move, \r, (SCRATCH_ZEROS+place%1024)(%rsi), %\r\()0
    .set place, place + \bytes
    .endr
    finish \r

    kernel vector_store.\width\().interval, 96, \needs, \r
    begin
    .set place, 0
    .rept 96
    unary \move, \r, %\r\()0, (SCRATCH_FREE+place%1024)(%rsi)
    .set place, place + \bytes
    .endr
    finish \r

    kernel vector_store.\width\().latency, 16, \needs, \r, less=multiply.\width\().latency
    begin
    .rept 16
    unary \move, \r, %\r\()0, SCRATCH_FREE(%rsi)
    unary \move, \r, SCRATCH_FREE(%rsi), %\r\()0
    binary mul\double, \r, 15, 0
    .endr
    finish \r

    kernel vector_load_and_store.\width\().interval, 96, \needs, \r
    begin
    .set place, 0
    .rept 32
    unary \move, \r, (SCRATCH_ZEROS+place%512)(%rsi), %\r\()0
    unary \move, \r, (SCRATCH_ZEROS+704+place%512)(%rsi), %\r\()1
    unary \move, \r, %\r\()2, (SCRATCH_FREE+place%1024)(%rsi)
    .set place, place + \bytes
    .endr
    finish \r

    kernel split_load.\width\().interval, 48, \needs, \r
    begin
    .set place, 64 - \bytes / 2
    .rept 48
    unary \move, \r, (SCRATCH_ZEROS+place%1024)(%rsi), %\r\()0
    .set place, place + 64
    .endr
    finish \r

    kernel split_store.\width\().interval, 48, \needs, \r
    begin
    .set place, 64 - \bytes / 2
    .rept 48
    unary \move, \r, %\r\()0, (SCRATCH_FREE+place%1024)(%rsi)
    .set place, place + 64
    .endr
    finish \r
.endm

    arithmetic scalar, NEEDS_NOTHING, xmm, ss, sd, movsd, 8
    arithmetic 128, NEEDS_NOTHING, xmm, ps, pd, movups, 16
    arithmetic 256, NEEDS_AVX2, ymm, ps, pd, movups, 32
    arithmetic 512, NEEDS_AVX512, zmm, ps, pd, movups, 64

// Scalar code uses the 128-bit forms of these.
.macro packed width, needs, r
    vector convert.\width, \needs, \r, with_itself, cvtdq2ps
    vector vector_integer.\width, \needs, \r, with_constant, paddd
    vector vector_shift.\width, \needs, \r, by_bits, psrld
    vector vector_multiply.\width, \needs, \r, with_constant, pmulld
    vector shuffle.\width, \needs, \r, with_constant, unpcklps

    kernel vector_move.\width\().latency, 24, \needs, \r, less=multiply.\width\().latency
    begin
    .rept 12
    unary movaps, \r, %\r\()0, %\r\()1
    binary mulpd, \r, 15, 1
    unary movaps, \r, %\r\()1, %\r\()0
    binary mulpd, \r, 15, 0
    .endr
    finish \r
.endm

    packed 128, NEEDS_SSE4, xmm
    packed 256, NEEDS_AVX2, ymm
    packed 512, NEEDS_AVX512, zmm

    kernel vector_load.128.latency, 16, less=from_vector.latency
    begin
    .rept 16
    movups SCRATCH_ZEROS(%rsi, %rax), %xmm0
    movq %xmm0, %rax
    .endr
    finish

    vector fma.scalar, NEEDS_AVX2, xmm, with_three, vfmadd231sd
    vector fma.128, NEEDS_AVX2, xmm, with_three, vfmadd231pd
    vector fma.256, NEEDS_AVX2, ymm, with_three, vfmadd231pd
    vector fma.512, NEEDS_AVX512, zmm, with_three, vfmadd231pd
    vector permute.256, NEEDS_AVX2, ymm, by_pattern, vpermpd
    vector permute.512, NEEDS_AVX512, zmm, by_pattern, vpermpd
    vector blend.128, NEEDS_AVX2, xmm, by_conditions, vblendvpd
    vector blend.256, NEEDS_AVX2, ymm, by_conditions, vblendvpd

.macro masked_store width, r
    kernel masked_store.\width\().interval, 8, NEEDS_AVX2, \r
    vpcmpeqd %\r\()14, %\r\()14, %\r\()14
    begin
    .irp line, 0, 1, 2, 3, 4, 5, 6, 7
    vmaskmovpd %\r\()0, %\r\()14, SCRATCH_FREE + 64 * \line(%rsi)
    .endr
    finish \r
.endm

    masked_store 128, xmm
    masked_store 256, ymm

// `index` is the kind of register that holds as many 32-bit indices as `r` has elements.
.macro gather name, r, index, op
    .ifc \r, zmm
    kernel \name\().interval, 4, NEEDS_AVX512, \r
    .else
    kernel \name\().interval, 4, NEEDS_AVX2, \r
    .endif
    vmovups SCRATCH_INDICES(%rsi), %\index\()15
    begin
    .irp n, 0, 1, 2, 3
    vpxor %xmm\n, %xmm\n, %xmm\n
    .ifc \r, zmm
    kxnorw %k0, %k0, %k1
    \op SCRATCH_ZEROS(%rsi, %\index\()15, 8), %\r\()\n{%k1}
    .else
    vpcmpeqd %\r\()14, %\r\()14, %\r\()14
    \op %\r\()14, SCRATCH_ZEROS(%rsi, %\index\()15, 8), %\r\()\n
    .endif
    .endr
    finish \r
.endm

    gather gather_single.128, xmm, xmm, vgatherdps
    gather gather_single.256, ymm, ymm, vgatherdps
    gather gather_single.512, zmm, zmm, vgatherdps
    gather gather_double.128, xmm, xmm, vgatherdpd
    gather gather_double.256, ymm, xmm, vgatherdpd
    gather gather_double.512, zmm, ymm, vgatherdpd

.macro scatter name, r, index, op
    kernel \name\().interval, 2, NEEDS_AVX512, \r
    vmovups SCRATCH_INDICES(%rsi), %\index\()15
    begin
    .rept 2
    kxnorw %k0, %k0, %k1
    \op %\r\()0, SCRATCH_FREE(%rsi, %\index\()15, 8){%k1}
    .endr
    finish \r
.endm

    scatter scatter_single.128, xmm, xmm, vscatterdps
    scatter scatter_single.256, ymm, ymm, vscatterdps
    scatter scatter_single.512, zmm, zmm, vscatterdps
    scatter scatter_double.128, xmm, xmm, vscatterdpd
    scatter scatter_double.256, ymm, xmm, vscatterdpd
    scatter scatter_double.512, zmm, ymm, vscatterdpd

    .section .data.rel.ro
timing_kernels_end:

    .section .note.GNU-stack, "", @progbits
