/*
 * What is added to the environment of each new program, so that the process's own stays as it was:
 * MONITORPROF_RUN, and after `attach` the preload and the settings too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MP_MOST_ADDED_VARIABLES = 16 };

/* For a visit. `settings` must last as long as it does. */
void mp_pass_on_settings(char *const *settings);

/* How many pointers mp_child_environment() needs, or 0 if `environment` will do as it is. */
size_t mp_child_environment_size(char *const *environment);
char **mp_child_environment(char *const *environment, char **copy);

/* The number of an entry that was added here, or -1. */
int mp_added_variable(const char *entry);
bool mp_has_added_variable(char *const *environment);
/* Sets, for each of those numbers, the entry that it would take the place of, or NULL. */
void mp_find_displaced(char *const *environment, char *displaced[MP_MOST_ADDED_VARIABLES]);
