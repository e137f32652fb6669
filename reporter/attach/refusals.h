#pragma once

#include <stdint.h>

/* As mp_find_refusal(), but only what stands in the way of tracing it at all. */
char *mp_find_refusal_to_trace(int pid);

/* The seccomp filters of its thread that has most. */
uint64_t mp_most_filters(int pid);
/* Those that bind this command too, as in one container, and have let it do the same things. */
uint64_t mp_shared_filters(int pid);
