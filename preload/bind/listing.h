/* Enters an object's functions in the registry, under names that keep namesakes apart. */
#pragma once

#include "bind/loaded.h"

/* Before the first of an object's functions. One object is bound at a time. */
void mp_begin_listing(const struct mp_loaded *object);

/* Gives the descriptor the function's keys, and its detour the probe number, unless MP_NO_PROBE. */
void mp_connect_detour(struct mp_detour *detour, const char *reply,
                       const struct mp_plan_function *function, uint32_t probe);

/* As mp_register_function(). */
uint32_t mp_list_function(const char *reply, const struct mp_plan_function *function,
                          enum mp_binding binding);

/* For a function that gets a patch: the same, or its wrapper's if it is counted with that. */
uint32_t mp_probe_of_planned(const char *reply, const struct mp_plan_function *function);
