/* The files that a reply depends on, so that it is used again only while none has changed. */
#pragma once

#include <stddef.h>

/* Starts with the planner itself, at `path`, and its libraries. */
void mp_watch_inputs(const char *path);

/* Call it before the file is read. One that is missing counts too. */
void mp_add_input(const char *path);

/* Says that the reply might differ next time, with the same files. */
void mp_distrust_inputs(void);

/* All of them, as mp_plan_inputs; NULL if the reply must not be kept. */
const char *mp_settled_inputs(size_t *size);
