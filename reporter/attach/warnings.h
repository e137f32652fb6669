/* What will be missing from a recording that has just begun, and had better be known now. */
#pragma once

#include "attach/attach.h"

void mp_warn_of_gaps(const struct mp_attachment *attachment);

/* Those that are running, and are neither this command nor recorded in `dump`, which may be NULL.
 */
size_t mp_count_other_descendants(int pid, const char *dump);
