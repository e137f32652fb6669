/* What an MPI handle stands for, found without calling the library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Looks for Open MPI or MPICH among the loaded objects, while the binders hold that list still. */
void mp_mpi_find_library(void);

bool mp_mpi_is_in_place(uint64_t buffer);

/* In bytes, or else MP_UNKNOWN_SIZE. `handle` may be anything: MPI ignores some arguments. */
uint64_t mp_mpi_datatype_size(uint64_t handle);

/* Why that may fail with this library, to end a sentence. */
const char *mp_mpi_why_no_size(void);
