/* The start and end of a process image: load or fork, and exit or exec. */
#pragma once

#include "profile/state.h"

#include <stdbool.h>

/* Writes the dump's section. Returns false if this is not the image's own process, as after vfork.
 */
bool mp_finish_image(enum mp_ending ending);

/* Undoes a successful mp_finish_image(), because the exec failed. */
void mp_resume_image(void);
