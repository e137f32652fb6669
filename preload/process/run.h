/*
 * A run is a process and all its descendants. They learn of it through MONITORPROF_RUN, which is
 * added to the environment of each new program: see environment.h.
 */
#pragma once

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What `ctl` has last done to an ancestor, which overrides MONITORPROF_START. */
enum mp_steering { MP_NOT_STEERED, MP_STARTED, MP_STOPPED, MP_DETACHED };

struct mp_run {
    uint64_t id, started_us;
    uint64_t secret[2]; /* see profile/run_key.h */
    enum mp_steering steering;
    bool inherited;
    bool dump_is_out_of_reach; /* its path means something else here, as in a container */
    bool warned;           /* that the dump cannot be written: once is enough for the whole run */
    char folder[PATH_MAX]; /* where it began, which relative paths start from */
};

extern MP_HIDDEN struct mp_run mp_run;
/* The entry that children's environments get. */
extern MP_HIDDEN char mp_run_variable[];

/* Joins the run that `environment` names if it has the same MONITORPROF_OUTPUT, or begins one. */
void mp_run_start(char *const *environment);

/* Joins the run that a visitor has begun, whose id, start and secret are in mp_run. */
void mp_run_join(char *const *environment);

/* After `id` or `warned` has changed. */
void mp_run_update_variable(void);

/* Brings the variable up to date with what `ctl` has done to this process. */
void mp_run_pass_on_steering(void);

/* Not 0. */
uint64_t mp_random_id(void);
