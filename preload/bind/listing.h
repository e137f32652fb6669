/* Enters an object's functions in the registry, under names that keep namesakes apart. */
#pragma once

#include "bind/loaded.h"

/* Before the first of an object's functions. One object is bound at a time. */
void mp_begin_listing(const struct mp_loaded *object);

/* As mp_register_function(). */
uint32_t mp_list_function(const char *reply, const struct mp_plan_function *function,
                          enum mp_binding binding);
