/*
 * mp_try_pass_named() and the end of a bare frame, for stubs.S. In C they would need every register
 * saved, which costs as much as all the rest. Both macros fall through with nothing changed,
 * if the call is not the simplest kind. They keep registers below %rsp.
 */
#pragma once

#define MP_IMAGE_STAMP 0
#define MP_IMAGE_INLINE_STAMP 8
#define MP_SELF_THREAD 8
#define MP_SELF_GATE 24
#define MP_STATE_PAUSED 20
#define MP_STATE_COST_PASSED 88
#define MP_THREAD_PROBES 8
#define MP_THREAD_TOP 56
#define MP_THREAD_SAMPLED_CELLS 60
#define MP_THREAD_SAMPLED_MASK 64
#define MP_CELL_MATCH 0
#define MP_CELL_SKIPPED 24
#define MP_CELL_UNTIL 32
#define MP_CELL_STUB_PROBE 56
#define MP_CELL_STUB 60
#define MP_FRAME_SLOT 0
#define MP_FRAME_ARGUMENT 16
#define MP_FRAME_CELL 24
#define MP_FRAME_FLAGS 28
#define MP_FRAME_UP 32
#define MP_FRAME_DOWN 36
#define MP_FLAGS_OF_PASSED 0xc02
#define MP_FLAGS_OF_TAIL 0x2c02
#define MP_FLAG_UNCLOCKED 0x400
#define MP_SPREAD 40503
#define MP_DETOUR_PROBE 16

#ifndef __ASSEMBLER__

#include "bind/stubs.h"
#include "probe/passing.h"

#define MP_LIES_AT(type, field, offset) \
    _Static_assert(offsetof(struct type, field) == (offset), "the stubs rely on this layout")

MP_LIES_AT(mp_image, stamp, MP_IMAGE_STAMP);
MP_LIES_AT(mp_image, inline_stamp, MP_IMAGE_INLINE_STAMP);
MP_LIES_AT(mp_self, gate, MP_SELF_GATE);
MP_LIES_AT(mp_self, thread, MP_SELF_THREAD);
MP_LIES_AT(mp_state, paused, MP_STATE_PAUSED);
MP_LIES_AT(mp_state, costs[MP_COST_PASSED_NAMED].whole, MP_STATE_COST_PASSED);
MP_LIES_AT(mp_thread, books.probes, MP_THREAD_PROBES);
MP_LIES_AT(mp_thread, top, MP_THREAD_TOP);
MP_LIES_AT(mp_thread, sampled_cells, MP_THREAD_SAMPLED_CELLS);
MP_LIES_AT(mp_thread, sampled_mask, MP_THREAD_SAMPLED_MASK);
MP_LIES_AT(mp_cell, match, MP_CELL_MATCH);
MP_LIES_AT(mp_cell, gap.skipped, MP_CELL_SKIPPED);
MP_LIES_AT(mp_cell, gap.until, MP_CELL_UNTIL);
MP_LIES_AT(mp_cell, stub_probe, MP_CELL_STUB_PROBE);
MP_LIES_AT(mp_cell, stub, MP_CELL_STUB);
MP_LIES_AT(mp_frame, slot, MP_FRAME_SLOT);
MP_LIES_AT(mp_frame, argument, MP_FRAME_ARGUMENT);
MP_LIES_AT(mp_frame, cell, MP_FRAME_CELL);
MP_LIES_AT(mp_frame, flags, MP_FRAME_FLAGS);
MP_LIES_AT(mp_frame, up, MP_FRAME_UP);
MP_LIES_AT(mp_frame, down, MP_FRAME_DOWN);
MP_LIES_AT(mp_detour, probe, MP_DETOUR_PROBE);
_Static_assert(MP_FRAME_PASSED == MP_FLAGS_OF_PASSED &&
                   (MP_FRAME_PASSED | MP_FRAME_TAIL) == MP_FLAGS_OF_TAIL &&
                   MP_FRAME_UNCLOCKED == MP_FLAG_UNCLOCKED && MP_SAMPLED_SPREAD == MP_SPREAD,
               "the stubs rely on these values");

#else
/* clang-format off */

.macro keep_scratch registers:vararg
    .set .Lplace, -24
    .irp register, \registers
    mov \register, .Lplace(%rsp)
    .set .Lplace, .Lplace - 8
    .endr
.endm

.macro restore_scratch registers:vararg
    .set .Lplace, -24
    .irp register, \registers
    mov .Lplace(%rsp), \register
    .set .Lplace, .Lplace - 8
    .endr
.endm

/* mp_gate_is_open(), which leaves the thread in `thread`. A pause counts as a later pulse. */
.macro pass_gate thread, otherwise, paused
    mov mp_self@gottpoff(%rip), \thread
    mov mp_pulse(%rip), %rax
    mov (%rax), %eax
    .ifnb \paused
    add \paused, %eax
    .endif
    add mp_image + MP_IMAGE_STAMP(%rip), %rax
    cmp %fs:MP_SELF_GATE(\thread), %rax
    jne \otherwise
    mov %fs:MP_SELF_THREAD(\thread), \thread
.endm

/* From here on %rsi is the state, %rdx the thread and %rcx the cell. */
#define ENTRY_SCRATCH %rax, %rcx, %rdx, %rsi
#define THREAD(field) MP_THREAD_##field(%rdx)
#define CELL(field) MP_CELL_##field(%rsi, %rcx)
#define FRAME(field) MP_FRAME_##field(%rsi, %rax)
#define DETOUR_WORD -8(%rsp)
#define SPARE_WORD -16(%rsp)

/* mp_place_of_sampled(), and whether the cell there is this call's and in a gap. */
.macro find_cell caller, otherwise
    mov DETOUR_WORD, %rax
    movzwl MP_DETOUR_PROBE(%rax), %eax
    inc %eax
    imul $MP_SPREAD, %eax, %ecx
    add \caller, %ecx
    and THREAD(SAMPLED_MASK), %ecx
    add THREAD(SAMPLED_CELLS), %ecx
    mov (%rsi, %rcx, 4), %ecx
    cmp CELL(STUB_PROBE), %eax
    jne \otherwise
    mov \caller, %rax
    cmp CELL(MATCH), %rax
    jne \otherwise
    mov CELL(UNTIL), %rax
    cmp CELL(SKIPPED), %rax
    jle 2f
.endm

/* Counts the call, opens its frame, and puts where to resume in place of the detour. */
.macro push_frame unless, flags
    mov THREAD(TOP), %eax
    cmp %rsp, FRAME(SLOT)
    \unless 2f
    mov FRAME(DOWN), %eax
    test %eax, %eax
    jz 2f
    incq CELL(SKIPPED)
    mov %rsp, FRAME(SLOT)
    mov %eax, THREAD(TOP)
    mov %rsp, FRAME(SLOT)
    mov %ecx, FRAME(CELL)
    movl $\flags, FRAME(FLAGS)
    movq $0, FRAME(ARGUMENT)
    mov MP_STATE_COST_PASSED(%rsi), %eax
    add %rax, THREAD(PROBES)
    mov DETOUR_WORD, %rax
    mov MP_DETOUR_RESUME(%rax), %rax
    mov %rax, DETOUR_WORD
.endm

/* The detour and the return address are on the stack. */
.macro try_to_pass
    add $8, %rsp
    .cfi_def_cfa_offset 8
    keep_scratch ENTRY_SCRATCH
    mov mp_state(%rip), %rsi
    pass_gate %rdx, 2f, MP_STATE_PAUSED(%rsi)
    find_cell (%rsp), 4f
    push_frame jbe, MP_FLAGS_OF_PASSED
    /* In a child that a signal handler has forked meanwhile, the state may read as zeros. */
    mov CELL(STUB), %ecx
    test %ecx, %ecx
    jz 5f
    lea mp_return_stubs(%rip), %rax
    add %rcx, %rax
    mov %rax, SPARE_WORD
    restore_scratch ENTRY_SCRATCH
    add $8, %rsp
    .cfi_def_cfa_offset 0
    jmp *-24(%rsp)
    .cfi_def_cfa_offset 8

    /* A measured function may have jumped here. Then its stub serves both: see mp_real_caller(). */
4:  lea mp_return_stubs(%rip), %rax
    mov (%rsp), %rcx
    sub %rax, %rcx
    cmp $MP_RETURN_STUBS * MP_RETURN_STUB_SIZE, %rcx
    jae 2f
    shr $4, %ecx
    lea mp_return_sites(%rip), %rax
    mov (%rax, %rcx, 8), %rax
    mov %rax, SPARE_WORD
    find_cell SPARE_WORD, 2f
    push_frame jne, MP_FLAGS_OF_TAIL
5:  restore_scratch ENTRY_SCRATCH
    jmp *DETOUR_WORD

2:  restore_scratch ENTRY_SCRATCH
    sub $8, %rsp
    .cfi_def_cfa_offset 16
.endm

#define EXIT_SCRATCH %rax, %rcx, %rdx

.macro pop_frame
    mov MP_FRAME_UP(%rcx), %eax
    mov %eax, THREAD(TOP)
    movq $0, MP_FRAME_SLOT(%rcx)
.endm

/* The return address is on the stack, at the call's slot. Other frames without a clock jump. */
.macro try_to_end_passed unclocked
    keep_scratch EXIT_SCRATCH
    pass_gate %rdx, 2f
5:  mov THREAD(TOP), %ecx
    add mp_state(%rip), %rcx
    cmp %rsp, MP_FRAME_SLOT(%rcx)
    jne 2f
    cmpl $MP_FLAGS_OF_PASSED, MP_FRAME_FLAGS(%rcx)
    jne 4f
    pop_frame
    restore_scratch EXIT_SCRATCH
    ret
4:  cmpl $MP_FLAGS_OF_TAIL, MP_FRAME_FLAGS(%rcx)
    jne 8f
    pop_frame
    jmp 5b
8:  testl $MP_FLAG_UNCLOCKED, MP_FRAME_FLAGS(%rcx)
    jz 2f
    restore_scratch EXIT_SCRATCH
    jmp \unclocked
2:  restore_scratch EXIT_SCRATCH
.endm

/* clang-format on */
#endif
