/*
 * Wraps a function without knowing its signature. Callers built with -fipa-ra expect registers that
 * the function does not use to survive, so every general register is kept; the C code that these
 * stubs call uses no others. Up to 128 bytes below %rsp are safe from signal handlers.
 */
#include "bind/stubs.h"

#include "bind/stub_frames.h"
#include "bind/x86_64/passing.h"

#define FUNCTION(name) .p2align 5; .globl name; .hidden name; .type name, @function; name:
#define END(name) .cfi_endproc; .size name, . - name

/* Ten words: the arguments in order, the other scratch registers, and %rbx. */
#define SAVED 80
#define SAVED_RAX 48

.macro save_and_align frame_size
    sub $\frame_size, %rsp
    .cfi_adjust_cfa_offset \frame_size
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %rax, SAVED_RAX(%rsp)
    mov %r10, 56(%rsp)
    mov %r11, 64(%rsp)
    mov %rbx, 72(%rsp)
    .cfi_rel_offset %rbx, 72
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-16, %rsp
.endm

/* Leaves the flags alone. */
.macro restore
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %rcx
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    mov SAVED_RAX(%rsp), %rax
    mov 56(%rsp), %r10
    mov 64(%rsp), %r11
    mov 72(%rsp), %rbx
    .cfi_restore %rbx
.endm

/* Into %rdx, changing %rax and %rcx. */
.macro read_clock
    rdtscp
    shl $32, %rdx
    or %rax, %rdx
.endm

/* Above the saved registers: a word for the return stub, the detour, and the return address. */
#define STUB SAVED
#define DETOUR (SAVED + 8)
#define RETURN (SAVED + 16)

    .text
FUNCTION(mp_detour_entry)
    .cfi_startproc
    .cfi_def_cfa_offset 16
    cmpq $0, mp_image + MP_IMAGE_INLINE_STAMP(%rip)
    jne 3f
    try_to_pass
3:  save_and_align DETOUR
    mov DETOUR(%rbx), %rdi
    lea RETURN(%rbx), %rsi
    mov %rbx, %rdx
    mov %rsi, %rcx
    mov MP_DETOUR_RESUME(%rdi), %rax
    mov %rax, DETOUR(%rbx)
    call mp_detour_enter
    mov %rax, STUB(%rbx)
    test %rdx, %rdx
    jnz 6f
7:  test %rax, %rax
    .cfi_remember_state
    restore
    jz 1f
    .cfi_remember_state
    /* The stub's call puts its own return address in the same place, so stack arguments stay put. */
    add $RETURN + 8, %rsp
    .cfi_def_cfa_offset 0
    jmp *-24(%rsp)
    .cfi_restore_state
1:  add $RETURN, %rsp
    .cfi_def_cfa_offset 8
    jmp *-8(%rsp)
    .cfi_restore_state
6:  mov %rdx, %rsi
    read_clock
    mov %rdx, (%rsi)
    mov STUB(%rbx), %rax
    jmp 7b
END(mp_detour_entry)

FUNCTION(mp_detour_exit)
    .cfi_startproc
    cmpq $0, mp_image + MP_IMAGE_INLINE_STAMP(%rip)
    jne 3f
    try_to_end_passed 7f
3:  save_and_align SAVED
    xor %edx, %edx
    cmpq $0, mp_image + MP_IMAGE_INLINE_STAMP(%rip)
    jne 6f
    cmpb $0, mp_clock_is_monotonic(%rip)
    jne 6f
    read_clock
6:  lea SAVED(%rbx), %rdi
    mov SAVED_RAX(%rbx), %rsi
    call mp_detour_leave
    restore
    add $SAVED, %rsp
    .cfi_def_cfa_offset 8
    .globl mp_bare_return
    .hidden mp_bare_return
mp_bare_return:
    ret
7:  save_and_align SAVED
    xor %edx, %edx
    jmp 6b
END(mp_detour_exit)

#define SP 7
#define RA 16

/* In a return stub: where the distance to its entry of mp_return_sites lies, and where it ends. */
#define DISTANCE 6
#define PUSHED 10

#define STUB_START DW_OP_breg(RA), 0, ALIGN_DOWN(16)
#define STUB_ENTRY STUB_START, STUB_START, DW_OP_plus_uconst, DISTANCE, DEREF_32, DW_OP_plus, \
    DW_OP_plus_uconst, PUSHED
#define STUB_ENTRY_SIZE (15 + DEREF_32_SIZE)
#define STUB_STACK DW_OP_breg(SP), 0, DW_OP_breg(RA), 0, DW_OP_lit(15), DW_OP_and, \
    DW_OP_lit(PUSHED), DW_OP_ge, DW_OP_lit(3), DW_OP_shl, DW_OP_plus
#define STUB_STACK_SIZE 11
#define SPLIT_PC DW_OP_breg(RA), 0
#define SPLIT_PC_SIZE 2
/* libunwind writes a landing pad over a return address, so it is led to the stack once that has it. */
#define SLOT SPLIT_STACK, DW_OP_lit(8), DW_OP_minus
#define SLOT_SIZE (SPLIT_STACK_SIZE + 2)
#define SPLIT_RETURN SLOT, SPLIT_ENTRY, SLOT, DW_OP_minus, SPLIT_ENTRY, DW_OP_deref, SLOT, \
    DW_OP_deref, DW_OP_ne, DW_OP_mul, DW_OP_plus
#define SPLIT_RETURN_SIZE (2 * SPLIT_ENTRY_SIZE + 3 * SLOT_SIZE + 6)

/*
 * Calls and returns stay paired, so the processor still predicts them. The return address is in a
 * table, where unwinders find it by reading the stub's own push instruction.
 */
FUNCTION(mp_return_stubs)
    .cfi_startproc simple
    STUB_FRAME_RULES
    .set .Lsite, 0
    .rept MP_RETURN_STUBS
    call *-16(%rsp)
    pushq mp_return_sites + .Lsite(%rip)
    .byte 0xe9 /* jmp, in its long form however near the target */
    .long mp_detour_exit - . - 4
    int3
    .set .Lsite, .Lsite + 8
    .endr
END(mp_return_stubs)

FUNCTION(mp_slot_thunks)
    .cfi_startproc
    .set .Ldetour, 0
    .rept MP_SLOT_THUNKS + 1
    pushq mp_slot_detours + .Ldetour(%rip)
    .cfi_def_cfa_offset 16
    jmp mp_detour_entry
    .cfi_def_cfa_offset 8
    .balign MP_SLOT_THUNK_RESOLVER, 0xcc
    lea mp_slot_detours + .Ldetour(%rip), %rdx
    jmp mp_detour_resolve
    .balign MP_SLOT_THUNK_SIZE, 0xcc
    .set .Ldetour, .Ldetour + MP_DETOUR_SIZE
    .endr
END(mp_slot_thunks)

STUB_TABLES

    .section .note.GNU-stack, "", @progbits
