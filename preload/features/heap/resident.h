/* The resident set, at some points of the curve. */
#pragma once

#include "runtime/context.h"

/* If that is due. Among threads the figures may come a little after this has returned. */
void mp_try_resident_set(struct mp_heap_point *point, uint64_t now);
/* As the image ends. */
void mp_read_resident_set(struct mp_heap_point *point);

/* In a forked child. */
void mp_forget_resident_set(void);
