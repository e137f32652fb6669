/*
 * Wraps a function without knowing its signature. Callers built with -fipa-ra expect registers that
 * the function does not use to survive, so every general register is kept; the C code that these
 * stubs call uses no others. Only x16 and x17 change, as they may in any call.
 *
 * Whatever is reached through a register starts with a landing, so the file is marked for BTI. It is
 * not marked for a guarded control stack, since return addresses are replaced.
 */
#include "bind/stubs.h"

#include "bind/stub_frames.h"

#define DECLARE(name) .globl name; .hidden name; .type name, %function; name:
#define FUNCTION(name) .p2align 5; DECLARE(name)
#define LANDING hint 34 /* bti c */
#define END(name) .cfi_endproc; .size name, . - name

/* x0 to x15, then x18 and x16, then a frame record. */
#define SAVED 160
#define RETURN (SAVED - 8)

.macro each_pair instruction
    \instruction x0, x1, [sp, 0]
    \instruction x2, x3, [sp, 16]
    \instruction x4, x5, [sp, 32]
    \instruction x6, x7, [sp, 48]
    \instruction x8, x9, [sp, 64]
    \instruction x10, x11, [sp, 80]
    \instruction x12, x13, [sp, 96]
    \instruction x14, x15, [sp, 112]
    \instruction x18, x16, [sp, 128]
    \instruction x29, x30, [sp, 144]
.endm

.macro save
    sub sp, sp, SAVED
    .cfi_def_cfa_offset SAVED
    each_pair stp
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    add x29, sp, SAVED - 16
.endm

.macro restore
    each_pair ldp
    .cfi_restore x29
    .cfi_restore x30
    add sp, sp, SAVED
    .cfi_def_cfa_offset 0
.endm

    .text
/* The detour is in x16. */
FUNCTION(mp_detour_entry)
    .cfi_startproc
    LANDING
    mov x17, x16
    ldr x16, [x17, MP_DETOUR_RESUME]
    save
    mov x0, x17
    add x1, sp, RETURN
    mov x2, sp
    mov x3, x1
    bl mp_detour_enter
    mov x17, x0
    restore
    cbz x17, 1f
    mov x30, x17
    br x17
    /* Through x16, this is a branch that `bti c` and `paciasp` accept. */
1:  br x16
END(mp_detour_entry)

#define RA 30
#define SP 31
#define PC 32

/* In a return stub: where its call returns, and the distance from there to its return address. */
#define RETURNED 8
#define DISTANCE 16

/*
 * Most unwinders have a frame's instruction pointer in x30, and know no PC register. LLVM's has that,
 * and leaves x30 as it was. So x30 is used if it passes a test, here that it is in a stub. The
 * shifts take off its signature and its offset.
 */
#define OR_ELSE_PC DW_OP_bra, 4, 0, DW_OP_drop, DW_OP_bregx, PC, 0
#define OR_ELSE_PC_SIZE 7
#define BLR_X16 0x00, 0x02, 0x3f, 0xd6
#define STUB_ENTRY DW_OP_breg(RA), 0, DW_OP_lit(16), DW_OP_shl, DW_OP_lit(21), DW_OP_shr, \
    DW_OP_lit(5), DW_OP_shl, DW_OP_dup, DW_OP_plus_uconst, RETURNED - 4, DEREF_32, \
    DW_OP_const4u, BLR_X16, DW_OP_eq, OR_ELSE_PC, ALIGN_DOWN(MP_RETURN_STUB_SIZE), \
    DW_OP_plus_uconst, RETURNED, DW_OP_dup, DW_OP_plus_uconst, DISTANCE - RETURNED, \
    DEREF_32, DW_OP_plus
#define STUB_ENTRY_SIZE (23 + OR_ELSE_PC_SIZE + ALIGN_DOWN_SIZE + 2 * DEREF_32_SIZE)
#define STUB_STACK DW_OP_breg(SP), 0
#define STUB_STACK_SIZE 2
#define SPLIT_PC DW_OP_breg(RA), 0, DW_OP_dup, DW_OP_lit(MP_STUB_SPLIT), DW_OP_and, OR_ELSE_PC
#define SPLIT_PC_SIZE (5 + OR_ELSE_PC_SIZE)
#define SPLIT_RETURN SPLIT_ENTRY
#define SPLIT_RETURN_SIZE SPLIT_ENTRY_SIZE

/*
 * Calls and returns stay paired, so the processor still predicts them. The return address is in a
 * table. Unwinders find it from the distance in the stub.
 */
FUNCTION(mp_return_stubs)
    .cfi_startproc simple
    STUB_FRAME_RULES
    .set .Lsite, 0
    .rept MP_RETURN_STUBS
    LANDING
    blr x16
    /* Hand-written functions may return through another register, leaving x30 changed. */
1:  adr x30, 1b
    b .Lreturned
    .long mp_return_sites + .Lsite - 1b
    .balign MP_RETURN_STUB_SIZE
    .set .Lsite, .Lsite + 8
    .endr
    /* As many instructions and branches as a `ret` and the rest of its stub, landing included. */
    .globl mp_bare_return
    .hidden mp_bare_return
mp_bare_return:
    LANDING
    cbz x17, 1f /* it was given no stub */
    b .Lreturned
1:  ret
.Lreturned:
    ldr w16, [x30, DISTANCE - RETURNED]
    ldr x30, [x30, x16]
END(mp_return_stubs)

/* Follows on from the above. */
DECLARE(mp_detour_exit)
    .cfi_startproc
    save
    mov x1, x0
    mov x2, xzr
    add x0, sp, RETURN
    bl mp_detour_leave
    restore
    ret
END(mp_detour_exit)

FUNCTION(mp_slot_thunks)
    .cfi_startproc
    .set .Ldetour, 0
    .rept MP_SLOT_THUNKS + 1
    LANDING
    adrp x16, mp_slot_detours + .Ldetour
    add x16, x16, :lo12:mp_slot_detours + .Ldetour
    b mp_detour_entry
    .balign MP_SLOT_THUNK_RESOLVER
    LANDING
    adrp x2, mp_slot_detours + .Ldetour
    add x2, x2, :lo12:mp_slot_detours + .Ldetour
    b mp_detour_resolve
    .balign MP_SLOT_THUNK_SIZE
    .set .Ldetour, .Ldetour + MP_DETOUR_SIZE
    .endr
END(mp_slot_thunks)

STUB_TABLES

#include "notes.S"
