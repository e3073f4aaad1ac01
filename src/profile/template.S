// The empty profile that store.c starts from.
    .section .rodata
    .globl profile_template, profile_template_end
    .hidden profile_template, profile_template_end
profile_template:
    .incbin "template.db"
profile_template_end:

    .section .note.GNU-stack, "", %progbits
