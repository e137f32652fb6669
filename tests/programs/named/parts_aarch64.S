/* Functions in several parts, whose names and unwind tables give nothing away. */
#define PART(name) .p2align 4; .type name, %function; name: .cfi_startproc
#define WHOLE(name) .globl name; PART(name)
#define END(name) .cfi_endproc; .size name, . - name

    .text
WHOLE(with_flags)
    cmp x0, 50
    b needs_flags
END(with_flags)

WHOLE(passes_flags)
    cmp x0, 20
    b keeps_flags
END(passes_flags)

PART(keeps_flags)
    add x0, x0, 1000
    b needs_flags
END(keeps_flags)

PART(needs_flags)
    csel x0, x1, x0, lt
    ret
END(needs_flags)

WHOLE(with_scratch)
    mov x16, x0
    b needs_scratch
END(with_scratch)

PART(needs_scratch)
    mov x17, x1
    add x0, x16, x17
    ret
END(needs_scratch)

WHOLE(with_register)
    add x11, x0, 3
    b needs_register
END(with_register)

PART(needs_register)
    add x0, x11, x1
    ret
END(needs_register)

WHOLE(with_frame)
    str x0, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    b needs_frame
END(with_frame)

PART(needs_frame)
    ldr x0, [sp], 16
    add x0, x0, x1
    ret
END(needs_frame)

WHOLE(with_table)
    adr x2, 1f
    ldrsw x3, [x2]
    add x2, x2, x3
    br x2
END(with_table)
    .section .rodata
    .p2align 2
1:  .long with_table.cold - 1b
    .text

PART(with_table.cold)
    add x0, x0, 1000
    ret
END(with_table.cold)

WHOLE(rejoined)
    cmp x0, 30
    b.lt goes_back
2:  ret
END(rejoined)

PART(goes_back)
    add x0, x0, x1
    b 2b
END(goes_back)

WHOLE(with_label)
    add x0, x0, 1000
    .type label, %function
label:
    add x0, x0, 1000
    ret
END(with_label)

WHOLE(plain)
    add x0, x0, 1000
    b plain.lukewarm
END(plain)

PART(plain.lukewarm)
    add x0, x0, 1000
    ret
END(plain.lukewarm)

/* These are functions, although nothing but a jump leads to them. */
WHOLE(ends_in_a_call)
    cmp x0, 40
    b.lt tail_called
    b ends_in_a_call.part.0
END(ends_in_a_call)

WHOLE(tail_calls_too)
    mov x16, x0
    mov x1, x16
    b tail_called
END(tail_calls_too)

PART(tail_called)
    mov x16, x0
    cmp x16, x1
    cset x0, lt
    ret
END(tail_called)

PART(ends_in_a_call.part.0)
    add x0, x0, 1000
    ret
END(ends_in_a_call.part.0)

WHOLE(uses_helpers)
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x30, 8
    bl sets_flags
    csel x0, x1, x0, lt
    cmp x0, 70
    bl takes_flags
    bl called.warm
    ldp x29, x30, [sp], 16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x30
    ret
END(uses_helpers)

PART(sets_flags)
    cmp x0, 500
    ret
END(sets_flags)

PART(takes_flags)
    csel x0, x1, x0, gt
    ret
END(takes_flags)

PART(called.warm)
    add x0, x0, 1000
    ret
END(called.warm)

WHOLE(through_glue)
    add x0, x0, 1000
    b glue
END(through_glue)

/* As a linker bridges a branch that would not reach. */
    .type glue, %function
glue:
    adrp x16, 3f
    add x16, x16, :lo12:3f
    br x16
    .size glue, . - glue
3:  add x0, x0, 1000
    ret
    .section .note.GNU-stack, "", %progbits
