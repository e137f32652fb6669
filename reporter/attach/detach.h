#pragma once

#include <stdbool.h>

/*
 * Ends the recording of each running process of a dump, restores the program, and adds its section
 * to the dump. Returns false after a message if anything is left.
 */
bool mp_detach(const char *path, bool says_if_none);

/* The same, from inside mp_run_apart(). */
bool mp_detach_here(const char *path, bool says_if_none);
