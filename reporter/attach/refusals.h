#pragma once

/* As mp_find_refusal(), but only what stands in the way of tracing it at all. */
char *mp_find_refusal_to_trace(int pid);
