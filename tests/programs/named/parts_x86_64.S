/* Functions in several parts, whose names and unwind tables give nothing away. */
#define PART(name) .p2align 4; .type name, @function; name: .cfi_startproc
#define WHOLE(name) .globl name; PART(name)
#define END(name) .cfi_endproc; .size name, . - name

    .text
WHOLE(with_flags)
    cmp $50, %rdi
    jmp needs_flags
END(with_flags)

WHOLE(passes_flags)
    cmp $20, %rdi
    jmp keeps_flags
END(passes_flags)

PART(keeps_flags)
    lea 1000(%rdi), %rdi
    jmp needs_flags
END(keeps_flags)

PART(needs_flags)
    mov %rdi, %rax
    cmovl %rsi, %rax
    ret
END(needs_flags)

WHOLE(with_scratch)
    mov %rdi, -8(%rsp)
    jmp needs_scratch
END(with_scratch)

PART(needs_scratch)
    mov %rsi, -16(%rsp)
    mov -8(%rsp), %rax
    add -16(%rsp), %rax
    ret
END(needs_scratch)

WHOLE(with_register)
    lea 3(%rdi), %r11
    jmp needs_register
END(with_register)

PART(needs_register)
    lea 100(%r11,%rsi), %rax
    ret
END(needs_register)

WHOLE(with_frame)
    push %rdi
    .cfi_adjust_cfa_offset 8
    jmp needs_frame
END(with_frame)

PART(needs_frame)
    pop %rax
    add %rsi, %rax
    ret
END(needs_frame)

WHOLE(with_table)
    lea 1f(%rip), %rdx
    movslq (%rdx), %rax
    add %rdx, %rax
    jmp *%rax
END(with_table)
    .section .rodata
    .p2align 2
1:  .long with_table.cold - 1b
    .text

PART(with_table.cold)
    lea 1000(%rdi), %rax
    ret
END(with_table.cold)

WHOLE(rejoined)
    cmp $30, %rdi
    jl goes_back
2:  mov %rdi, %rax
    ret
END(rejoined)

PART(goes_back)
    add %rsi, %rdi
    jmp 2b
END(goes_back)

WHOLE(with_label)
    lea 1000(%rdi), %rdi
    .type label, @function
label:
    lea 1000(%rdi), %rax
    ret
END(with_label)

WHOLE(plain)
    lea 1000(%rdi), %rdi
    jmp plain.lukewarm
END(plain)

PART(plain.lukewarm)
    lea 1000(%rdi), %rax
    ret
END(plain.lukewarm)

/* These are functions, although nothing but a jump leads to them. */
WHOLE(ends_in_a_call)
    cmp $40, %rdi
    jl tail_called
    jmp ends_in_a_call.part.0
END(ends_in_a_call)

WHOLE(tail_calls_too)
    mov %rdi, -8(%rsp)
    mov -8(%rsp), %rsi
    jmp tail_called
END(tail_calls_too)

PART(tail_called)
    mov %rdi, -8(%rsp)
    xor %eax, %eax
    cmp %rsi, -8(%rsp)
    setl %al
    ret
END(tail_called)

PART(ends_in_a_call.part.0)
    lea 1000(%rdi), %rax
    ret
END(ends_in_a_call.part.0)

WHOLE(uses_helpers)
    push %rax
    .cfi_adjust_cfa_offset 8
    call sets_flags
    cmovl %rsi, %rdi
    cmp $70, %rdi
    call takes_flags
    mov %rax, %rdi
    call called.warm
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
END(uses_helpers)

PART(sets_flags)
    cmp $500, %rdi
    ret
END(sets_flags)

PART(takes_flags)
    mov %rdi, %rax
    cmovg %rsi, %rax
    ret
END(takes_flags)

PART(called.warm)
    lea 1000(%rdi), %rax
    ret
END(called.warm)

WHOLE(through_glue)
    lea 1000(%rdi), %rdi
    jmp glue
END(through_glue)

/* As an outliner leaves the common end of several functions. */
PART(glue)
    .type OUTLINED_FUNCTION_0, @function
OUTLINED_FUNCTION_0:
    lea 1000(%rdi), %rax
    ret
END(glue)
    .section .note.GNU-stack, "", @progbits
