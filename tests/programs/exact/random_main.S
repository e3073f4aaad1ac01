// The frame of a random program; BODY names the file that defines `body`. It needs no libc and no
// relocation. With an argument, a timer interrupts it, and it writes how often to descriptor 2.
#include <asm/unistd.h>

#define SIGALRM 14
#define SA_RESTORER_AND_RESTART 0x14000000
#define TIMER_MICROSECONDS 100
#define ARITHMETIC_AND_DIRECTION_FLAGS 0xcd5
#define DATA_BYTES 512

        .intel_syntax noprefix
#include "tracking.inc"

.macro system_call number, first, second, third
        mov eax, \number
        mov edi, \first
        lea rsi, \second
        mov edx, \third
        syscall
.endm

        .text
        .globl _start
_start:
#ifdef MUCH_CODE
        call reach_much_code
#endif
        start_tracking [rsp - 8]
        lea rax, [rip + on_timer]
        mov [rip + action], rax
        lea rax, [rip + restorer]
        mov [rip + action + 16], rax
        mov r10d, 8
        system_call __NR_rt_sigaction, SIGALRM, [rip + action], 0
        mov rax, [rsp]
        dec rax
        imul rax, TIMER_MICROSECONDS
        mov [rip + timer + 8], rax
        mov [rip + timer + 24], rax
        system_call __NR_setitimer, 0, [rip + timer], 0
        call body
        system_call __NR_setitimer, 0, [rip + no_timer], 0
        system_call __NR_write, 2, [rip + interruptions], 8
        system_call __NR_exit_group, 0, [0], 0

on_timer:
        inc qword ptr [rip + interruptions]
        ret
restorer:
        mov eax, __NR_rt_sigreturn
        syscall

// Writes the data, the registers and the flags, and leaves them as they were.
checkpoint:
        pushfq
        .set slot, 0
        .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        mov [rip + registers + slot], \register
        .set slot, slot + 8
        .endr
        mov rax, [rsp]
        and eax, ARITHMETIC_AND_DIRECTION_FLAGS
        mov [rip + registers + slot], rax
        .irp number, 0, 1, 2, 3
        vmovdqu [rip + vectors + 32 * \number], ymm\number
        .endr
        system_call __NR_write, 1, [rip + data], DATA_BYTES + 256
        .set slot, 0
        .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11
        mov \register, [rip + registers + slot]
        .set slot, slot + 8
        .endr
        popfq
        ret

#include BODY

        .data
action: .quad 0, SA_RESTORER_AND_RESTART, 0, 0
timer:  .zero 32
no_timer:
        .zero 32
interruptions:
        .quad 0
        .balign 64
data:   .zero DATA_BYTES
registers:
        .zero 128
vectors:
        .zero 128

        .section .note.GNU-stack, "", @progbits
