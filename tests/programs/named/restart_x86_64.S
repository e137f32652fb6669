/* A free() that starts again by a short jump, with no padding in reach to divert it through. */
    .text
    .fill 256, 1, 0xc3
    .type prepare, @function
prepare:
    .cfi_startproc
    movb $1, turn(%rip)
    jmp .Lagain
    .cfi_endproc
    .size prepare, . - prepare

    .globl free, give_back
    .type free, @function
free:
.Lagain:
    .cfi_startproc
    cmpb $0, turn(%rip)
    je prepare
    movb $0, turn(%rip)
    .rept 64
    mov %rdi, %rdi
    .endr
    jmp __libc_free@PLT
    .cfi_endproc
    .size free, . - free

    .type give_back, @function
give_back:
    jmp .Lagain
    .size give_back, . - give_back

    .lcomm turn, 1
    .section .note.GNU-stack, "", @progbits
