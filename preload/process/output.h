/* An image's two files: its live state, and the dump that it adds to. */
#pragma once

#include "runtime/context.h"

/* Keeps the command line, which the program may overwrite. */
void mp_output_start(char *const *arguments);

/* A new state, in a file if possible and otherwise in memory. NULL if there is not even that. */
struct mp_state *mp_output_create_state(void);
/* Why the latest is in no file, or NULL. */
const char *mp_output_state_problem(void);

/* Its file, or "". */
const char *mp_output_state_path(void);

/* Whether a child would use the same dump, and others could add its state to that. */
bool mp_output_is_for_children_too(void);
/* For a child that goes on with the state in that file, which has been announced already. */
void mp_output_take_over(const char *path);

/*
 * Describes the process in mp_state and names it in the dump, which the first process of a run
 * replaces. `parent` is that of a forked child. Returns false, having removed the state file, if
 * nobody would ever read the numbers.
 */
bool mp_output_announce(const struct mp_state *parent);

/* Appends the image's section to the dump, and removes the state file if that worked. */
void mp_output_finish(void);

/* After an exec that failed: the image lives on, and needs a state file again. */
void mp_output_resume(void);
