/* What an OpenMP runtime calls in place of a region's body: see omp_regions.h. */
#include "bind/omp_regions.h"

    .text
    .p2align 5
    .globl mp_omp_thunks
    .hidden mp_omp_thunks
    .type mp_omp_thunks, @function
mp_omp_thunks:
    .cfi_startproc
    .set .Lregion, 0
    .rept MP_OMP_REGIONS
    pushq mp_omp_regions + .Lregion(%rip)
    .cfi_def_cfa_offset 16
    jmp mp_detour_entry
    .cfi_def_cfa_offset 8
    .balign MP_OMP_THUNK_SIZE, 0xcc
    .set .Lregion, .Lregion + MP_OMP_REGION_SIZE
    .endr
    .cfi_endproc
    .size mp_omp_thunks, . - mp_omp_thunks

    .section .note.GNU-stack, "", @progbits
