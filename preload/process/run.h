/*
 * A run is a process and all its descendants. They learn of it through MONITORPROF_RUN, which is
 * added to the environment of each new program, so that the first one's stays as it was.
 */
#pragma once

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What `ctl` has last done to an ancestor, which overrides MONITORPROF_START. */
enum mp_steering { MP_NOT_STEERED, MP_STARTED, MP_STOPPED };

struct mp_run {
    uint64_t id, started_us;
    uint64_t secret[2]; /* see profile/run_key.h */
    enum mp_steering steering;
    bool inherited;
    bool warned;           /* that the dump cannot be written: once is enough for the whole run */
    char folder[PATH_MAX]; /* where it began, which relative paths start from */
};

extern MP_HIDDEN struct mp_run mp_run;
/* The entry that children's environments get. */
extern MP_HIDDEN char mp_run_variable[];

/* Joins the run that `environment` names if it has the same MONITORPROF_OUTPUT, or begins one. */
void mp_run_start(char *const *environment);

/* After `id` or `warned` has changed. */
void mp_run_update_variable(void);

/* The entry for MONITORPROF_RUN in `environment`, or NULL. */
char *mp_run_entry(char *const *environment);

/* How many pointers mp_run_environment() needs, or 0 if `environment` will do as it is. */
size_t mp_run_environment_size(char *const *environment);
char **mp_run_environment(char *const *environment, char **copy);

/* Not 0. */
uint64_t mp_random_id(void);
