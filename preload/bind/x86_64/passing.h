/*
 * mp_try_pass_named() and the end of a bare frame, for stubs.S. In C they would need every register
 * saved, which costs as much as all the rest. Both macros fall through with nothing changed,
 * if the call is not the simplest kind. They keep registers below %rsp.
 */
#pragma once

#define MP_IMAGE_STAMP 0
#define MP_IMAGE_INLINE_STAMP 8
#define MP_SELF_STAMP 0
#define MP_SELF_THREAD 8
#define MP_STATE_PAUSED 20
#define MP_STATE_COST_PASSED 88
#define MP_THREAD_PROBES 8
#define MP_THREAD_PULSE 24
#define MP_THREAD_READ_AT 32
#define MP_THREAD_TOP 56
#define MP_THREAD_SAMPLED_CELLS 60
#define MP_THREAD_SAMPLED_SHIFT 64
#define MP_CELL_MATCH 0
#define MP_CELL_DETAIL 8
#define MP_CELL_SKIPPED 24
#define MP_CELL_UNTIL 32
#define MP_CELL_STUB 56
#define MP_FRAME_SLOT 0
#define MP_FRAME_ARGUMENT 16
#define MP_FRAME_CELL 24
#define MP_FRAME_FLAGS 28
#define MP_FRAME_UP 32
#define MP_FRAME_DOWN 36
#define MP_FRAME_PULSE 40
#define MP_FRAME_SINCE 48
#define MP_FLAGS_OF_PASSED 0xc02
#define MP_DETOUR_PROBE 16

#ifndef __ASSEMBLER__

#include "bind/stubs.h"
#include "runtime/context.h"

#define MP_LIES_AT(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), "the stubs rely on this layout")

MP_LIES_AT(mp_image, stamp, MP_IMAGE_STAMP);
MP_LIES_AT(mp_image, inline_stamp, MP_IMAGE_INLINE_STAMP);
MP_LIES_AT(mp_self, stamp, MP_SELF_STAMP);
MP_LIES_AT(mp_self, thread, MP_SELF_THREAD);
MP_LIES_AT(mp_state, paused, MP_STATE_PAUSED);
MP_LIES_AT(mp_state, costs[MP_COST_PASSED_NAMED].whole, MP_STATE_COST_PASSED);
MP_LIES_AT(mp_thread, books.probes, MP_THREAD_PROBES);
MP_LIES_AT(mp_thread, pulse, MP_THREAD_PULSE);
MP_LIES_AT(mp_thread, read_at, MP_THREAD_READ_AT);
MP_LIES_AT(mp_thread, top, MP_THREAD_TOP);
MP_LIES_AT(mp_thread, sampled_cells, MP_THREAD_SAMPLED_CELLS);
MP_LIES_AT(mp_thread, sampled_shift, MP_THREAD_SAMPLED_SHIFT);
MP_LIES_AT(mp_cell, match, MP_CELL_MATCH);
MP_LIES_AT(mp_cell, detail, MP_CELL_DETAIL);
MP_LIES_AT(mp_cell, gap.skipped, MP_CELL_SKIPPED);
MP_LIES_AT(mp_cell, gap.until, MP_CELL_UNTIL);
MP_LIES_AT(mp_cell, stub, MP_CELL_STUB);
MP_LIES_AT(mp_frame, slot, MP_FRAME_SLOT);
MP_LIES_AT(mp_frame, argument, MP_FRAME_ARGUMENT);
MP_LIES_AT(mp_frame, cell, MP_FRAME_CELL);
MP_LIES_AT(mp_frame, flags, MP_FRAME_FLAGS);
MP_LIES_AT(mp_frame, up, MP_FRAME_UP);
MP_LIES_AT(mp_frame, down, MP_FRAME_DOWN);
MP_LIES_AT(mp_frame, pulse, MP_FRAME_PULSE);
MP_LIES_AT(mp_frame, since, MP_FRAME_SINCE);
MP_LIES_AT(mp_detour, probe, MP_DETOUR_PROBE);
_Static_assert(MP_FRAME_PASSED == MP_FLAGS_OF_PASSED, "the stubs rely on these flags");

#else
/* clang-format off */

.macro keep_scratch registers:vararg
    .set .Lplace, -16
    .irp register, \registers
    mov \register, .Lplace(%rsp)
    .set .Lplace, .Lplace - 8
    .endr
.endm

.macro restore_scratch registers:vararg
    .set .Lplace, -16
    .irp register, \registers
    mov .Lplace(%rsp), \register
    .set .Lplace, .Lplace - 8
    .endr
.endm

/* Uses %rax and %rcx. */
.macro find_thread thread, otherwise
    mov mp_self@gottpoff(%rip), %rax
    mov %fs:MP_SELF_STAMP(%rax), %rcx
    cmp mp_image + MP_IMAGE_STAMP(%rip), %rcx
    jne \otherwise
    mov %fs:MP_SELF_THREAD(%rax), \thread
.endm

.macro compare_pulse_with place
    mov mp_pulse(%rip), %rax
    mov (%rax), %eax
    cmp \place, %rax
.endm

#define ENTRY_SCRATCH %rax, %rcx, %rdx, %rsi, %rdi
#define CELL(field) MP_CELL_##field(%rsi, %rcx)
#define FRAME(field) MP_FRAME_##field(%rsi, %rax)

/* The detour and the return address are on the stack. */
.macro try_to_pass
    keep_scratch ENTRY_SCRATCH
    find_thread %rdi, 2f
    mov mp_state(%rip), %rsi
    cmpl $0, MP_STATE_PAUSED(%rsi)
    jne 2f
    compare_pulse_with MP_THREAD_PULSE(%rdi)
    jne 2f

    /* mp_place_of_sampled() */
    mov (%rsp), %rax
    movzwl MP_DETOUR_PROBE(%rax), %edx
    shl $48, %rdx
    lea (%rdx, %rdx, 8), %rax
    add 8(%rsp), %rax
    imul .Lgolden_ratio(%rip), %rax
    mov MP_THREAD_SAMPLED_SHIFT(%rdi), %ecx
    shr %cl, %rax
    mov MP_THREAD_SAMPLED_CELLS(%rdi), %ecx
    add %rsi, %rcx
    mov (%rcx, %rax, 4), %ecx

    cmp CELL(DETAIL), %rdx
    jne 2f
    mov 8(%rsp), %rax
    cmp CELL(MATCH), %rax
    jne 2f
    mov CELL(UNTIL), %rax
    cmp CELL(SKIPPED), %rax
    jle 2f
    mov CELL(STUB), %rax
    test %rax, %rax
    jz 2f
    mov %rax, -8(%rsp)
    mov MP_THREAD_TOP(%rdi), %eax
    lea 8(%rsp), %rdx
    cmp %rdx, FRAME(SLOT)
    jbe 2f
    mov FRAME(DOWN), %eax
    test %eax, %eax
    jz 2f

    addq $1, CELL(SKIPPED)
    mov %rdx, FRAME(SLOT)
    mov %eax, MP_THREAD_TOP(%rdi)
    mov %rdx, FRAME(SLOT)
    mov %ecx, FRAME(CELL)
    movl $MP_FLAGS_OF_PASSED, FRAME(FLAGS)
    movq $0, FRAME(ARGUMENT)
    mov MP_THREAD_PULSE(%rdi), %rcx
    mov %rcx, FRAME(PULSE)
    mov MP_THREAD_READ_AT(%rdi), %rcx
    mov %rcx, FRAME(SINCE)
    mov MP_STATE_COST_PASSED(%rsi), %ecx
    add %rcx, MP_THREAD_PROBES(%rdi)

    mov (%rsp), %rax
    mov MP_DETOUR_RESUME(%rax), %rax
    mov %rax, (%rsp)
    restore_scratch ENTRY_SCRATCH
    .cfi_remember_state
    add $16, %rsp
    .cfi_def_cfa_offset 0
    jmp *-24(%rsp)
    .cfi_restore_state
2:  restore_scratch ENTRY_SCRATCH
.endm

#define EXIT_SCRATCH %rax, %rcx, %rdx

/* The return address is on the stack, at the call's slot. */
.macro try_to_end_passed
    keep_scratch EXIT_SCRATCH
    find_thread %rdx, 2f
    mov MP_THREAD_TOP(%rdx), %ecx
    add mp_state(%rip), %rcx
    cmp %rsp, MP_FRAME_SLOT(%rcx)
    jne 2f
    cmpl $MP_FLAGS_OF_PASSED, MP_FRAME_FLAGS(%rcx)
    jne 2f
    compare_pulse_with MP_FRAME_PULSE(%rcx)
    jne 2f
    mov MP_FRAME_UP(%rcx), %eax
    mov %eax, MP_THREAD_TOP(%rdx)
    movq $0, MP_FRAME_SLOT(%rcx)
    restore_scratch EXIT_SCRATCH
    ret
2:  restore_scratch EXIT_SCRATCH
.endm

    .section .rodata
    .balign 8
.Lgolden_ratio:
    .quad 0x9e3779b97f4a7c15

/* clang-format on */
#endif
