/* What an OpenMP runtime calls in place of a region's body: see omp_regions.h. */
#include "bind/omp_regions.h"

    .text
    .p2align 5
    .globl mp_omp_thunks
    .hidden mp_omp_thunks
    .type mp_omp_thunks, %function
mp_omp_thunks:
    .cfi_startproc
    .set .Lregion, 0
    .rept MP_OMP_REGIONS
    hint 34 /* bti c */
    adrp x16, mp_omp_regions + .Lregion
    add x16, x16, :lo12:mp_omp_regions + .Lregion
    b mp_detour_entry
    .set .Lregion, .Lregion + MP_OMP_REGION_SIZE
    .endr
    .cfi_endproc
    .size mp_omp_thunks, . - mp_omp_thunks

#include "notes.S"
