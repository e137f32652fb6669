/* Measures the functions that are asked for by name, in objects that are opened later too. */
#pragma once

#include <stdbool.h>

/*
 * Call once, when every object has been relocated and the process has its state. Starts no planner
 * if the wrappers cover what is asked for.
 */
void mp_bind_start(void);

/* In its place, or later for a longer setting: takes every object that is loaded for running. */
void mp_bind_join_running(void);

/* Sets `is_wanted` for the objects in which these patterns may match. Returns whether for any. */
bool mp_bind_choose(const char *patterns);

/* No longer looks at objects that are opened. */
void mp_bind_stop(void);

/* The loader has begun or finished mapping or unmapping objects, and holds its lock. */
void mp_bind_objects_changed(void);
