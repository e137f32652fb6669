/* The start and end of a process image: load or fork, and exit or exec. */
#pragma once

#include "profile/state.h"

#include <stdbool.h>

/*
 * Writes the dump's section. Returns false if this is not the image's own process, as after vfork.
 */
bool mp_finish_image(enum mp_ending ending);

/* Undoes a successful mp_finish_image(), because the exec failed. */
void mp_resume_image(void);

/*
 * An image from `attach` to the detach, in the run that mp_run names. Call these after
 * mp_step_aside(), with the loader's lock. The first returns NULL, or why it cannot start.
 */
const char *mp_begin_visit(char *const *arguments, char *const *settings, const char *library);
/* For a preloaded image too. Calls go straight on from here, and no section is written. */
void mp_end_visit(void);
/* Once no thread is left in the probe. */
void mp_release_visit(void);

/* Measures what the probe costs. Not after mp_step_aside(), since it makes measured calls. */
void mp_calibrate_image(void);
