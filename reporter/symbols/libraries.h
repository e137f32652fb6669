/* Finds a program and its libraries without running it. */
#pragma once

#include "common/memory.h"

/*
 * The real path of a file, or of a command in PATH, for the caller to free. Exits if there is none.
 */
char *mp_locate_program(const char *name);

/* The paths of the libraries that the loader would give it, in their order of lookup. */
mp_strings mp_needed_libraries(const char *path);
