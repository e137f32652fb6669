/*
 * The unwind rules of the return stubs, for each architecture's stubs.S.
 *
 * A stub takes no stack, and an unwinder that takes it for its caller ends the program. libgcc
 * tells frames apart by their CFA, so the stub's is one byte off. Others need the CFA to be the
 * stack pointer, and tell frames apart by that, if they have a personality routine. For them the
 * stub's frame is split: the first half has no routine, and the second, whose instruction pointer
 * lies in mp_return_sites, has its stack pointer two bytes off. A stub's word of mp_stub_modes says
 * which.
 *
 * The including file defines RA and SP, and four DWARF expressions, each with its _SIZE:
 * STUB_ENTRY, the stub's place in mp_return_sites; STUB_STACK, its caller's stack pointer;
 * SPLIT_PC, the instruction pointer of the second half; and SPLIT_RETURN, where its return address
 * is.
 */
#pragma once

/* clang-format off */
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_const4u 0x0c
#define DW_OP_dup 0x12
#define DW_OP_drop 0x13
#define DW_OP_and 0x1a
#define DW_OP_minus 0x1c
#define DW_OP_mul 0x1e
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shr 0x25
#define DW_OP_bra 0x28
#define DW_OP_eq 0x29
#define DW_OP_ge 0x2a
#define DW_OP_ne 0x2e
#define DW_OP_lit(n) (0x30 + (n))
#define DW_OP_breg(n) (0x70 + (n))
#define DW_OP_bregx 0x92
#define DW_EH_PE_pcrel_sdata4 0x1b
#define DW_EH_PE_indirect 0x80

/* mp_stub_modes lies 2^18 bytes after mp_return_sites. This turns an entry into bits of its mode. */
#define MODES_SHIFT 18
#define MODE(bits) DW_OP_plus_uconst, 0x80, 0x80, 0x10, DW_OP_deref, DW_OP_lit(bits), DW_OP_and
#define MODE_SIZE 7
/*
 * libdw crashes on DW_OP_deref_size in the rule for a CFA. Valgrind complains on the program's stderr
 * of what it does not know, such as DW_OP_dup and DW_OP_const4u.
 */
#define DEREF_32 DW_OP_deref, DW_OP_const1s, 32, DW_OP_shl, DW_OP_const1s, 32, DW_OP_shr
#define DEREF_32_SIZE 7
#define ALIGN_DOWN(bytes) DW_OP_const1s, (256 - (bytes)), DW_OP_and
#define ALIGN_DOWN_SIZE 3

#define STUB_FRAME_RULES \
    .cfi_personality DW_EH_PE_indirect | DW_EH_PE_pcrel_sdata4, mp_stub_personality; \
    .cfi_escape DW_CFA_def_cfa_expression, STUB_STACK_SIZE + STUB_ENTRY_SIZE + MODE_SIZE + 3, \
        STUB_STACK, STUB_ENTRY, MODE(MP_STUB_SPLIT | MP_STUB_EXACT), DW_OP_lit(0), DW_OP_eq, \
        DW_OP_plus; \
    .cfi_escape DW_CFA_val_expression, SP, STUB_STACK_SIZE + STUB_ENTRY_SIZE + MODE_SIZE + 1, \
        STUB_STACK, STUB_ENTRY, MODE(MP_STUB_SPLIT), DW_OP_plus; \
    .cfi_escape DW_CFA_expression, RA, 2 * STUB_ENTRY_SIZE + MODE_SIZE + 3, \
        STUB_ENTRY, STUB_ENTRY, MODE(MP_STUB_SPLIT), DW_OP_lit(MODES_SHIFT - 1), DW_OP_shl, DW_OP_plus

#define SPLIT_ENTRY SPLIT_PC, ALIGN_DOWN(8)
#define SPLIT_ENTRY_SIZE (SPLIT_PC_SIZE + ALIGN_DOWN_SIZE)
#define SPLIT_STACK DW_OP_breg(SP), 0, ALIGN_DOWN(4)
#define SPLIT_STACK_SIZE (2 + ALIGN_DOWN_SIZE)

#define STUB_TABLES \
    .bss; \
    .balign 8; \
    .globl mp_return_sites, mp_stub_modes; \
    .hidden mp_return_sites, mp_stub_modes; \
mp_return_sites: \
    .cfi_startproc simple; \
    .cfi_personality DW_EH_PE_pcrel_sdata4, mp_personality; \
    .cfi_escape DW_CFA_def_cfa_expression, SPLIT_STACK_SIZE + SPLIT_ENTRY_SIZE + MODE_SIZE + 3, \
        SPLIT_STACK, SPLIT_ENTRY, MODE(MP_STUB_EXACT), DW_OP_lit(0), DW_OP_eq, DW_OP_plus; \
    .cfi_escape DW_CFA_val_expression, SP, SPLIT_STACK_SIZE, SPLIT_STACK; \
    .cfi_escape DW_CFA_expression, RA, SPLIT_RETURN_SIZE, SPLIT_RETURN; \
    .skip 1 << MODES_SHIFT; \
    .cfi_endproc; \
mp_stub_modes: \
    .skip 1 << MODES_SHIFT

#if MP_RETURN_STUBS * 8 != 1 << MODES_SHIFT
#error "the rules rely on the size of mp_return_sites"
#endif
/* clang-format on */
