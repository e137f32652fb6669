#pragma once

#include <gelf.h>

/*
 * As mp_find_obstacle_or_limit(), for the sanitizer that the program at `path` may be built with.
 */
char *mp_sanitizer_obstacle(const char *path, Elf *elf);
