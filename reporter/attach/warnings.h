/* What will be missing from a recording that has just begun, and had better be known now. */
#pragma once

#include "remote/procfs.h"

/* Those that are running, without this command. */
mp_pids mp_other_descendants_of(int pid);

/*
 * The descendants are listed before attaching: a later one that has just executed a program is
 * recorded, though it does not look so yet.
 */
void mp_warn_of_gaps(const char *dump, const mp_pids *earlier_descendants);
