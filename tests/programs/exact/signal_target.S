// A program to be interrupted at every instruction. For each byte that it reads, a child runs the
// same code between two marking system calls, and writes a record: how many signals it handled, the
// context that its handler saw, its last registers and its data. Every child starts with the code
// untranslated, and goes through it three times, so it also runs linked.
#include <asm/unistd.h>

#define SIGUSR1 10
#define SA_RESTORER_AND_SIGINFO 0x04000004
#define CONTEXT_REGISTERS 40
#define CONTEXT_WORDS 18

// As in ledger/tracked_counters.h.
#define SOURCE_COUNTERS 8
#define RECIPE_FIRST_TERM 8
#define CELL_NEXT 16
#define MOST_LISTED 400

// An emulator has time for little.
#ifdef ONLY_AVX512
#define PASSES 1
#elif defined ONLY_HOT_PATHS
#define PASSES 7
#else
#define PASSES 3
#endif

        .intel_syntax noprefix
#include "tracking.inc"

.macro system_call number, first, second, third
        mov eax, \number
        mov edi, \first
        lea rsi, \second
        mov edx, \third
        syscall
.endm

// R11 takes the flags, which differ under a tracer.
.macro marked_call number
        mov eax, \number
        mov edi, 0
        syscall
        mov r11d, 11
.endm

        .text
        .globl _start
_start:
        lea rsp, [rip + stack_top]
        lea rax, [rip + handler]
        mov [rip + action], rax
        lea rax, [rip + restorer]
        mov [rip + action + 16], rax
        mov r10d, 8
        system_call __NR_rt_sigaction, SIGUSR1, [rip + action], 0
#ifdef ONLY_ALLOCATOR
        // The first replay of a trace reads the variables. All children must find that done.
        lea rsi, [rip + scratch]
        mov ecx, 200000
1:      mov rax, [rsi]
        dec ecx
        jnz 1b
#endif
#ifdef MUCH_CODE
        call reach_much_code
#endif
        start_tracking [rip + source]
        system_call __NR_getpid, 0, [0], 0
        mov [rip + scratch], rax
        system_call __NR_write, 1, [rip + scratch], 8
1:      system_call __NR_read, 0, [rip + scratch], 1
        test eax, eax
        jle finish
        system_call __NR_fork, 0, [0], 0
        test eax, eax
        jz child
        xor r10d, r10d
        system_call __NR_wait4, -1, [0], 0
        jmp 1b

child:
        .set value, 0x0123456789abcdef
        .irp register, rbx, rdx, rsi, rbp, r8, r9, r10, r12, r13, r14, r15
        movabs \register, value
        .set value, value * 0x9e3779b1 + 1
        .endr
        xor ecx, ecx
        marked_call __NR_sched_getscheduler
#ifdef ONLY_ALLOCATOR
1:      call allocations
#elif defined ONLY_HOT_PATHS
1:      call hot_path
#else
1:      call masks
#endif
#if !defined ONLY_AVX512 && !defined ONLY_ALLOCATOR && !defined ONLY_HOT_PATHS
        call branches
        call returns
        call loops
        call operands
        call strings
        call writable
#endif
        dec dword ptr [rip + passes]
        jnz 1b
        marked_call __NR_sched_yield
        mov [rip + data], rcx
        marked_call __NR_sched_getscheduler
        .set slot, 0
        .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        mov [rip + last_registers + slot], \register
        .set slot, slot + 8
        .endr
        call add_up_list
        mov [rip + listed], rax
        system_call __NR_write, 1, [rip + record], 512
finish: system_call __NR_exit_group, 0, [0], 0

// The instructions that the list of changed counters accounts for. It takes the same steps whatever
// the list's length, so that all children's counts stay equal.
add_up_list:
        mov rbx, [rip + source]
        mov rsi, [rbx]
        mov rbx, [rbx + SOURCE_COUNTERS]
        lea r8, [rip + no_recipe]
        lea r9, [rip + zeros]
        xor eax, eax
        mov ecx, MOST_LISTED
1:      cmp rsi, 1
        cmovbe rsi, r8
        cmovbe rbx, r9
        mov edx, [rsi]
        lea rdi, [rbx + rdx * 8]
        movsxd rdx, dword ptr [rsi + RECIPE_FIRST_TERM + 4]
        imul rdx, [rdi]
        cmp dword ptr [rsi + RECIPE_FIRST_TERM], 0
        cmovne rdx, [r9]
        cmp dword ptr [rsi + 4], 0
        cmove rdx, [r9]
        add rax, rdx
        mov rsi, [rdi + CELL_NEXT]
        dec ecx
        jnz 1b
        ret

// Counters before an instruction that overwrites the flags, and where the flags are live; indirect
// jumps and calls, through the registers that a look-up borrows too.
branches:
        mov [rsp - 128], rbx
        test dword ptr [rip + passes], 1
        jz 1f
        lea rbx, [rbx + rcx + 3]
1:      mov r8, r9
        add r9, rbx
        jmp 2f
2:      adc r10, r9
        setc cl
        jmp 3f
3:      cmp r12, [rip + data]
        lea r11, [rip + 4f]
        jmp r11
4:      sbb r12, [rsp - 128]
        lea rcx, [rip + 5f]
        mov [rip + pointer], rcx
        call rcx
        call [rip + pointer]
        push r12
        call 6f
5:      adc r13, rcx
        ret
6:      adc r14, [rsp + 8]
        ret 8

// A return leaves its address below the stack pointer, and the word below that alone. The inner
// call has the outer one's entry of the return cache.
returns:
        mov [rsp - 16], r9
        call 2f
        adc r8, [rsp - 8]
        adc r8, [rsp - 16]
        call 3f
1:      adc r8, [rsp - 8]
        lea rax, [rip + 2f]
        mov [rsp - 8], rax
        call [rsp - 8]
        call 4f
4:      pop rax
        adc r8, rax
2:      ret
        .org 1b + 256 - 5, 0xcc
3:      call 2b
        adc r8, [rsp - 8]
        ret

// Unrolled loops that leave from each copy, with dead and live flags; `loop` and `jrcxz`.
loops:
        mov ecx, [rip + passes]
        lea ecx, [rcx + 5]
1:      add rbx, rcx
        sub ecx, 1
        jnz 1b
        mov ecx, [rip + passes]
        lea ecx, [rcx + 6]
2:      adc r8, rbx
        dec ecx
        jnz 2b
        mov ecx, 3
3:      adc r9, rcx
        loop 3b
        jrcxz 4f
        ud2
4:      ret

// At least one of the two distant operands is out of reach of the translated code.
operands:
        adc rbp, [rip + data + 8]
        mov [rip + data + 8], r9
        lea rsi, [rip + 0x7fffff00]
        lea rdi, [rip - 0x7fffff00]
        adc r15, rsi
        adc r15, rdi
        ret

strings:
        lea rsi, [rip + data]
        lea rdi, [rip + data + 32]
        mov ecx, 3
        rep movsq
        not byte ptr [rip + data + 34]
        lea rsi, [rip + data]
        lea rdi, [rip + data + 32]
        mov ecx, 9
        repe cmpsb
        adc r13, rcx
        ret

masks:
        lea rdi, [rip + data + 64]
        vpxor xmm2, xmm2, xmm2
#ifndef ONLY_AVX512
        vmovdqu ymm1, [rip + vector_mask]
        vmaskmovpd ymm0, ymm1, [rip + data]
        vaddpd ymm0, ymm0, ymm0
        vmaskmovps [rdi], ymm1, ymm0
        maskmovdqu xmm0, xmm1
        vgatherdpd ymm0, [rdi + xmm2], ymm1
        vmovdqu [rdi + 32], ymm0
        // Masks that wait to be counted: two at once, and one whose register changes.
        vmovdqu ymm1, [rip + vector_mask]
        vpermq ymm3, ymm1, 0x1b
        mov ecx, 3
1:      vmaskmovps ymm0, ymm1, [rdi]
        vmaskmovpd xmm4, xmm3, [rdi + 32]
        vmaskmovps [rdi + 32], ymm1, ymm0
        vpermq ymm1, ymm1, 0x30
        vmaskmovps [rdi], ymm1, ymm4
        sub ecx, 1
        jnz 1b
#endif
#ifdef __AVX512BW__
        kmovq k1, [rip + opmask]
        vaddpd zmm0{k1}{z}, zmm0, [rip + data]
        vfmadd231ps zmm0{k1}, zmm0, zmm0
        vmovdqu8 [rdi]{k1}, zmm0
        vgatherdps zmm0{k1}, [rdi + zmm2]
        kmovq k1, [rip + opmask]
        mov ecx, 2
1:      vaddpd ymm0{k1}, ymm0, ymm0
        vmulps zmm0{k1}, zmm0, zmm0
        vcmppd k1{k1}, ymm0, ymm2, 4
        vsubpd ymm0{k1}, ymm0, ymm2
        sub ecx, 1
        jnz 1b
#endif
        ret

// The first pass is recorded. The next two run on its hot paths, and the others leave them: by a
// branch, at a target that is checked in place, and at one that is checked early.
#ifdef ONLY_HOT_PATHS
hot_path:
        xor ecx, ecx
        jrcxz 1f // ends a path, which would otherwise take in all the passes
1:      addsd xmm0, xmm0
        lea rcx, [rip + 3f]
        lea rdx, [rip + 4f]
        cmp dword ptr [rip + passes], 4
        cmovbe rcx, rdx
        mov [rip + pointer], rcx
        ja 1f
        adc r8, rbx
1:      call rcx
        lea r11, [rip + 2f]
        jmp r11
2:      call 5f
        call 6f
        sub r9, r8
        call [rip + pointer]
        mov [rip + data], r9
        call [rip + pointer]
        ret
        // These two returns need no check.
3:      adc r10, r9
4:      ret
        // This one is checked early, and the next in place.
5:      push rbx
        mov [rip + data + 8], r10
        add r12, r10
        pop rbx
        ret
6:      adc [rip + data + 16], r12
        ret
#endif

// The translator knows an allocator by its functions' names. No function takes flags from its
// caller, so they may differ at the entry, which the value of RAX marks.
#ifdef ONLY_ALLOCATOR
#define ENTERING_ALLOCATOR 0xa110c
allocations:
        addsd xmm0, xmm0
        mov edi, 64
        mov eax, ENTERING_ALLOCATOR
        call malloc
        adc rbx, rcx
        mov rdi, rax
        mov esi, 32
        mov eax, ENTERING_ALLOCATOR
        call realloc
        mov rdi, rax
        mov eax, ENTERING_ALLOCATOR
        call free
        ret

        .irp name, malloc, realloc, free
        .type \name, @function
\name:  xor eax, eax
        lea rax, [rip + data]
        add rcx, rbx
        ret
        .endr
#endif

handler:
        inc qword ptr [rip + record]
        lea rsi, [rdx + CONTEXT_REGISTERS]
        lea rdi, [rip + context]
        mov ecx, CONTEXT_WORDS
        rep movsq
        ret
restorer:
        mov eax, __NR_rt_sigreturn
        syscall

// Code that is checked before it runs, and that changes itself.
        .section .writable, "awx"
writable:
        adc r14, r13
        lea r15, [r15 + r14 * 2 + 1]
        mov [rip + 1f + 1], r15b
1:      mov dl, 0
        ret

        .data
action: .quad 0, SA_RESTORER_AND_SIGINFO, 0, 0
scratch:
        .quad 0
pointer:
        .quad 0
source: .quad zeros
no_recipe:
zeros:  .zero 32
passes: .long PASSES
vector_mask:
        .long -1, -1, 0, 0, -1, 0, 0, -1
opmask: .quad 0x8f00ff0107f0a56d
record: .quad 0
context:
        .zero 8 * CONTEXT_WORDS
last_registers:
        .zero 120
listed: .quad 0
data:   .zero 512

        .bss
        .balign 16
        .zero 65536
stack_top:

        .section .note.GNU-stack, "", @progbits
