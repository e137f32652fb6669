/* The objects that a program started with, which all of its forks have at the same addresses. */
#pragma once

/* Once a process, if measure.so was preloaded: the objects that are there now will stay. */
void mp_note_lasting_objects(void);

/* For a new tenant of a pooled state: of its forerunners' code, it knows these objects alone. */
void mp_keep_what_lasts(void);
