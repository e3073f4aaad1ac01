// A 32-bit program, with no libc.
        .text
        .globl _start
_start: mov $4, %eax // write
        mov $1, %ebx
        mov $text, %ecx
        mov $3, %edx
        int $0x80
        mov $1, %eax // exit
        mov $32, %ebx
        int $0x80
text:   .ascii "32\n"

        .section .note.GNU-stack, "", @progbits
