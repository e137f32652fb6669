/* No unwind tables tell its parts from functions. */
#define CODE(name) .p2align 4; .type name, @function; name:
#define END(name) .size name, . - name

    .text
    .globl run_step, steps
CODE(run_step)
    mov %rdi, -8(%rsp)
    test %rdx, %rdx
    jz 1f
    push %rdi
1:  jmp *%rsi
END(run_step)

CODE(peeks)
    mov -8(%rsp), %rax
    ret
END(peeks)

CODE(calls_first)
    call idle
    pop %rax
    ret
END(calls_first)

CODE(idle)
    ret
END(idle)

    .data
steps:
    .quad peeks, calls_first
    .section .note.GNU-stack, "", @progbits
