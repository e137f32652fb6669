/* Qualified names for the functions that DWARF gives no linkage name: lambdas, local classes. */
#pragma once

#include <elfutils/libdw.h>

struct mp_unit_scopes;

/* NULL if it has none. */
const char *mp_linkage_name(Dwarf_Die *function);

/*
 * As "start::{lambda}::operator()", for the caller to free. NULL if it has no name. `*units` starts
 * as NULL, and keeps what is learnt of each unit.
 */
char *mp_qualified_name(struct mp_unit_scopes **units, Dwarf_Die *function);
void mp_unit_scopes_free(struct mp_unit_scopes *units);
