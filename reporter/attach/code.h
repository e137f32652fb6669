/* Changes a running process's code as its journal says. Its threads stop only if there is any to
 * change. */
#pragma once

#include "attach/steps.h"

/* Leaves out functions whose first instructions a thread does not get out of. */
void mp_write_pending_code(struct mp_visit *visit);

bool mp_restore_remote_code(struct mp_visit *visit);
