/* Why measure.so cannot get into a program, or measure all of it. */
#pragma once

/* The file that running `name` would execute, for the caller to free, or NULL. */
char *mp_find_program(const char *name);

/*
 * A sentence that gives the reason and the remedy, for the caller to free; NULL if there is none.
 */
char *mp_find_obstacle(const char *path);

/* The same, but also for a sanitizer or valgrind, which let measure.so in and limit it. */
char *mp_find_obstacle_or_limit(const char *path);

/* Exits with the reason for a musl program, which would not even start under measure.so. */
void mp_refuse_musl(const char *name);
