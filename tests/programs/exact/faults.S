// Every kind of fault, in every kind of instruction that is translated specially. The handler
// writes what it sees, and then skips the instruction or mends its cause and lets it run again.
#include <asm/unistd.h>

// SA_SIGINFO, SA_ONSTACK and SA_RESTORER; SA_NODEFER too, since a single step while SIGTRAP is
// blocked would remove its handler.
#define ACTION_FLAGS 0x4c000004
#define SAVED_RSP 160
#define SAVED_RIP 168
#define SAVED_FLAGS 176
#define RESUME_FLAG_BIT 16
#define CONTEXT_REGISTERS 40
#define CONTEXT_BYTES 144
#define SAVED_TRAP_NUMBER 200
#define INFO_BYTES 24
#define PAGE 4096

        .intel_syntax noprefix

.macro system_call number, first, second, third
        mov eax, \number
        lea rdi, \first
        lea rsi, \second
        mov edx, \third
        syscall
.endm

.macro protect page, protection
        system_call __NR_mprotect, [rip + \page], [PAGE], \protection
        mov r11d, 11
.endm

// The flags are live into the instruction, and it is the target of a jump.
.macro skipped instruction:vararg
        lea rax, [rip + .Lafter\@]
        mov [rip + resume_at], rax
        mov [rip + resume_stack], rsp
        add r8, r9
        jmp .Lat\@
.Lat\@: \instruction
.Lafter\@:
        adc r9, r8
.endm

.macro mended instruction:vararg
        mov qword ptr [rip + resume_at], 0
        add r8, r9
        jmp .Lat\@
.Lat\@: \instruction
        adc r9, rcx
        protect guarded, 0
.endm

        .text
        .globl _start
_start:
        lea rsp, [rip + stack_top]
        lea rax, [rip + handler]
        mov [rip + action], rax
        lea rax, [rip + restorer]
        mov [rip + action + 16], rax
        lea rax, [rip + handler_stack]
        mov [rip + alternate], rax
        system_call __NR_sigaltstack, [rip + alternate], [0], 0
        mov r10d, 8
        .irp signal, 4, 5, 7, 8, 11
        system_call __NR_rt_sigaction, [\signal], [rip + action], 0
        .endr
        .irp register, rbx, rbp, r12, r13, r14, r15
        xor \register, \register
        .endr
        movabs r8, 0x9e3779b97f4a7c15
        mov r9, r8
        protect guarded, 0
        mov r15d, 3

again:
        skipped ud2
        skipped int3
        skipped hlt
        skipped int 4
        skipped div rbx
        skipped cmp [rbx], r8
        skipped add r8, [rip + guarded]
        skipped mov rax, [rip - 0x7fffff00]
        skipped movaps xmm0, [rip + guarded - 1]
        skipped call [rbx]
        skipped jmp [rip + guarded]
        skipped call rbx
        skipped jmp guarded
        skipped call action
        skipped jnz guarded

        // Calls and returns whose stack is bad.
        lea r12, [rip + plain_return]
        skipped call push_on_bad_stack
        skipped call indirect_push_on_bad_stack
        skipped call return_on_bad_stack

        mended add [rip + guarded], r8
        mended cmp r8, [rip + guarded]
        lea rdi, [rip + guarded - 5]
        lea rsi, [rip + stack_top - 64]
        mov ecx, 9
        mended rep movsb
        lea rdi, [rip + guarded - 2]
        mov ecx, 5
        mov al, 0x77
        mended repne scasb
        vpcmpeqd ymm1, ymm1, ymm1
        mended vmaskmovpd ymm0, ymm1, [rip + guarded]

        // A fault in each turn of an unrolled loop.
        .irp turns, 1, 2, 3, 4, 5, 6
        mov qword ptr [rip + resume_at], 0
        lea rdi, [rip + guarded - \turns]
        mov ecx, 11
1:      add r9b, [rdi]
        inc rdi
        sub ecx, 1
        jnz 1b
        protect guarded, 0
        .endr

        dec r15d
        jnz again
        mov [rip + stack_top - 8], r9
        system_call __NR_write, [1], [rip + stack_top - 8], 8
        system_call __NR_exit_group, [0], [0], 0

push_on_bad_stack:
        lea rsp, [rip + guarded + 64]
        call plain_return
indirect_push_on_bad_stack:
        lea rsp, [rip + guarded + 64]
        call r12
return_on_bad_stack:
        lea rsp, [rip + guarded + 64]
plain_return:
        ret

handler:
        mov rbx, rdx
        mov rbp, rsi
        btr qword ptr [rbx + SAVED_FLAGS], RESUME_FLAG_BIT
        system_call __NR_write, [1], [rbp], INFO_BYTES
        system_call __NR_write, [1], [rbx + CONTEXT_REGISTERS], CONTEXT_BYTES
        system_call __NR_write, [1], [rbx + SAVED_TRAP_NUMBER], 8
        mov rax, [rip + resume_at]
        test rax, rax
        jz 1f
        mov [rbx + SAVED_RIP], rax
        mov rax, [rip + resume_stack]
        mov [rbx + SAVED_RSP], rax
        ret
1:      protect guarded, 3
        ret
restorer:
        mov eax, __NR_rt_sigreturn
        syscall

        .data
action: .quad 0, ACTION_FLAGS, 0, 0
alternate:
        .quad 0, 0, 65536
resume_at:
        .quad 0
resume_stack:
        .quad 0

        .bss
        .balign PAGE
handler_stack:
        .zero 65536 + PAGE
guarded:
        .zero 2 * PAGE
stack_top:

        .section .note.GNU-stack, "", @progbits
