/* The ways into an object's functions, which are given sorted by address. */
#pragma once

#include "elf/select.h"

/*
 * Searches all of the object's code, and sets `inbound` in those that have not been refused.
 * Returns false if memory runs out.
 */
bool mp_find_inbound(const struct mp_elf_object *object, struct mp_chosen *functions, size_t count);

/* Searches its data, relocations and constants, and adds to their `inbound.is_pointed_at`. */
void mp_find_pointers(const struct mp_elf_object *object, struct mp_chosen *functions,
                      size_t count);
