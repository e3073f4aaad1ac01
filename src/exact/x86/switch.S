// Every passage between the program, the dispatcher and the kernel. See context.h.
#include <asm/unistd.h>

#include "exact/x86/context.h"

#define TRAP_FLAG 0x100
#define SET_MASK 2
#define FUTEX_WAIT_PRIVATE 128
#define FUTEX_WAKE_PRIVATE 129
#define ALL_WAITERS 0x7fffffff
#define RED_ZONE_SIZE 128
#define REGISTER(number) %gs:CONTEXT_REGISTERS + 8 * number

.macro symbol name
    .globl \name
    .hidden \name
\name:
.endm

// The program may have set the direction or the alignment-check flag.
.macro clear_flags
    pushq $0
    popfq
.endm

.macro each_register_but_rsp action
    \action rax, 0
    \action rcx, 1
    \action rdx, 2
    \action rbx, 3
    \action rbp, 5
    \action rsi, 6
    \action rdi, 7
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    \action r\number, \number
    .endr
.endm

.macro save name, number
    mov %\name, REGISTER(\number)
.endm

.macro load name, number
    mov REGISTER(\number), %\name
.endm

.macro call_dispatcher function
    clear_flags
    mov %gs:CONTEXT_SELF, %rdi
    call \function
.endm

.macro leave_program function
    save rsp, 4
    mov %gs:CONTEXT_STACK, %rsp
    pushfq
    popq %gs:CONTEXT_FLAGS
    andq $~TRAP_FLAG, %gs:CONTEXT_FLAGS // a tracer's, if it is set here
    each_register_but_rsp save
    call_dispatcher \function
.endm

// From a function's first two arguments.
.macro load_syscall
    mov %rdi, %rax
    mov 0(%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %r10
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
.endm

    .text

// The kernel clears RDI. Otherwise this is a call from libfathom; see loader/monitor_call.h.
symbol _start
    mov %rsp, %rax
    lea start_stack_top(%rip), %rsp
    test %rdi, %rdi
    jnz 1f
    mov %rax, %rdi
    call start_main
1:  push %rax
    pushfq
    .irp name, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rax, rbx, rdx, rcx, rax
    push %\name
    .endr
    mov %rsp, %rdx
    call start_in_place
    mov 8 * 17(%rsp), %rsp
    ret

symbol context_leave_by_exit
    leave_program dispatch_exit

symbol context_return_by_lookup
    mov %r11, -8(%rsp)
    mov lookup_origins(%rip), %rcx
    mov %r11w, %cx
    jmp *(, %rcx, 8)

symbol context_leave_by_return
    mov %r11, -8(%rsp)
symbol context_leave_by_lookup
    leave_program dispatch_lookup

symbol context_redispatch
    mov %gs:CONTEXT_STACK, %rsp
    call_dispatcher dispatch_continue

symbol context_resume
    cmpl $0, %gs:CONTEXT_ATTENTION
    jne context_redispatch
    pushq %gs:CONTEXT_FLAGS
    popfq
    each_register_but_rsp load
    load rsp, 4
    jmp *%gs:CONTEXT_JUMP
symbol context_resume_end

symbol context_syscall
    load_syscall
    cmpl $0, %gs:CONTEXT_ATTENTION
    jne context_syscall_postponed
    syscall
symbol context_syscall_done
    ret
symbol context_syscall_postponed
    mov $SYSCALL_POSTPONED, %rax
    ret

// See resumed_call.c. The frame starts with the number and the arguments of the original call.
symbol context_finish_call
    syscall
    mov RESUMED_FRAME_ON_TIMEOUT(%rsp), %rcx
    jrcxz 2f
    test %rax, %rax
    js 2f
    cmovz %rcx, %rax
    jz 2f
    mov (%rsp), %rax // the socket is ready, so go back to the program's own instruction
    subq $2, RESUMED_FRAME_PC(%rsp)
2:  mov %r11, (%rsp) // the flags from before the call
    popfq
    .irp name, rdi, rsi, rdx, r10, r8, r9
    pop %\name
    .endr
    mov (%rsp), %rcx
    ret $RESUMED_FRAME_SIZE - RESUMED_FRAME_ON_TIMEOUT + RED_ZONE_SIZE

// `rep movsb` is slow to start, and lets no other load overlap with its misses.
#define LONGEST_SHORT_COPY 128
symbol context_copy
    mov %rdx, %rcx
    cmp $LONGEST_SHORT_COPY, %rcx
    ja context_copy_step
1:  cmp $8, %rcx
    jb 2f
    mov (%rsi), %rax
    mov %rax, (%rdi)
    add $8, %rsi
    add $8, %rdi
    sub $8, %rcx
    jmp 1b
2:  jrcxz context_copy_done
    movzbl (%rsi), %eax
    mov %al, (%rdi)
    inc %rsi
    inc %rdi
    dec %rcx
    jmp 2b
symbol context_copy_step
    rep movsb
symbol context_copy_done
    mov %rcx, %rax
    ret

symbol context_clone
    push %rbx
    mov %rdx, %rbx
    load_syscall
    syscall
    test %rax, %rax
    jz 1f
    pop %rbx
    ret
1:  mov %rbx, %rdi
    mov CONTEXT_STACK(%rbx), %rsp
    call clone_child_start

symbol context_syscall_in_child
    push %rbx
    push %rbp
    mov %rdi, %rbx
    mov %rsi, %rbp
    mov %rdx, %rdi
    xor %esi, %esi
    mov $__NR_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    pop %rbp
    pop %rbx
    ret
1:  mov %rbx, %rdi
    mov %rbp, %rsi
    load_syscall
    syscall
    mov %eax, %edi
    mov $__NR_exit, %eax
    syscall

// This is copied to another process, word by word; see tracee.c.
    .balign 8
symbol context_map_and_enter
    mov $__NR_mmap, %eax
    syscall
    add %rbx, %rax
    jmp *%rax
    .balign 8
symbol context_map_and_enter_end

symbol context_exit
    movl $0, (%rdi)
    mov %rsi, %rax
    mov %rdx, %rdi
    syscall

symbol context_sigreturn
    mov %rdi, %rsp
symbol context_signal_return
    mov $__NR_rt_sigreturn, %eax
    syscall

.macro take name, number
    pop %\name
.endm

// A signal that comes once the mask is set finds nothing below the stack pointer in use.
symbol context_unmap_and_leave
    mov %rdx, %rsp
    mov %rcx, %rbx
    mov $__NR_munmap, %eax
    syscall
    mov %rbx, %rdi
    xor %r10d, %r10d
    lock decl (%rdi)
    jz 2f
1:  mov (%rdi), %edx
    test %edx, %edx
    jz 3f
    mov $__NR_futex, %eax
    mov $FUTEX_WAIT_PRIVATE, %esi
    syscall
    jmp 1b
2:  mov $__NR_futex, %eax
    mov $FUTEX_WAKE_PRIVATE, %esi
    mov $ALL_WAITERS, %edx
    syscall
3:  mov $__NR_rt_sigprocmask, %eax
    mov $SET_MASK, %edi
    mov %rsp, %rsi
    xor %edx, %edx
    mov $8, %r10d
    syscall
    pop %rax
    each_register_but_rsp take
    popfq
    ret $RED_ZONE_SIZE

symbol context_signal_entry
    clear_flags
    jmp signal_caught

// The program finds its own stack as clean as the kernel made it.
    .bss
    .balign 16
    .skip 128 << 10
start_stack_top:

    .section .note.GNU-stack, "", @progbits
