#pragma once

/* As mp_find_refusal(), for a C library that cannot load measure.so, or must not. */
char *mp_find_refusal_by_libc(int pid);
