/* The bytes that an MPI call is given: its count times the size of its datatype. */
#pragma once

#include "bind/stubs.h"

/* The role of a function of this name that was asked for with `role`. */
enum mp_role mp_mpi_role(const char *name, enum mp_role role);

/* Tells the detour where the function has its count and datatype, unless it was given a role. */
void mp_mpi_connect(struct mp_detour *detour, enum mp_role role);

/* For a detour that has `mpi_signature`. MP_UNKNOWN_SIZE comes with a note. */
uint64_t mp_mpi_size(const struct mp_detour *detour, const uint64_t arguments[MP_MOST_ARGUMENTS]);
