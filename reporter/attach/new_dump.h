/* The dump of an attach. The command begins it, since the process may be unable to. */
#pragma once

#include "attach/images.h"
#include "attach/visit.h"

/* The caller frees the results of these three. */
char *mp_absolute_path(const char *path);
/* Absolute, and with MONITORPROF_OUTPUT's placeholders filled in for that process. */
char *mp_expand_dump_path(const char *output, int pid);
char *mp_output_variable(const char *dump);

/* Fills in the run of `terms`. `states` is the folder of its live states. Exits if it cannot. */
void mp_begin_new_dump(struct mp_visit_terms *terms, int pid, const char *states);

/* Writes the `live` line of a process that could not, so that its loss would not go unsaid. */
void mp_announce_for(struct mp_running_image *image, const char *dump);
