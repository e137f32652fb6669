/* Changes to what the loader has bound to and from measure.so. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Makes it as if measure.so had never exported these functions, given by their slots of mp_next.
 * Call it once every object has been relocated.
 */
void mp_withdraw_exports(bool (*is_unwanted)(uint32_t index));

/* Binds measure.so's own calls to the definitions that follow those of `interceptor`. */
void mp_import_past(const struct link_map *interceptor);
