/* Measures the functions that are asked for by name, in objects that are opened later too. */
#pragma once

/*
 * Call once, when every object has been relocated and the process has its state. Starts no planner
 * if the wrappers cover what is asked for.
 */
void mp_bind_start(void);

/* The loader has begun or finished mapping or unmapping objects, and holds its lock. */
void mp_bind_objects_changed(void);
