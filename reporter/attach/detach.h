#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Ends the recording of each running process of a dump, restores the program, and adds its section
 * to the dump. With a `run`, only that run's, and it is no news if none is left. Returns false
 * after a message if anything is.
 */
bool mp_detach(const char *path, uint64_t run);

/* The same, from inside mp_run_apart(). */
bool mp_detach_here(const char *path, uint64_t run);
