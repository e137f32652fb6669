/* From a dump's `live` line to the state of its process. */
#pragma once

#include "model/sources.h"
#include "profile/live.h"

struct mp_found_state {
    struct mp_live live;
    char *path;
};

/*
 * Looks where the line says, then for that file name in $MONITORPROF_STATE_DIR and beside the dump,
 * since a container's paths differ from outside. Returns 0 or an error of mp_live_open().
 */
int mp_find_state(const struct mp_dump_source *source, const struct mp_dump_entry *entry,
                  bool writable, struct mp_found_state *state);
void mp_close_state(struct mp_found_state *state);

/* Adds entries for processes of the run that had no right to write their `live` lines. */
void mp_add_unannounced(struct mp_dump_source *source);

/* The state as a section, for the caller to free. NULL if that would be past the limit. */
char *mp_state_text(const struct mp_found_state *state);

/* For a process that has ended: adds that text to the dump and removes the state, if it can. */
void mp_fold_state(const struct mp_dump_source *source, const struct mp_found_state *state,
                   const char *text);

/* Completes "its live state ...". */
const char *mp_state_problem(const struct mp_dump_entry *entry, int error);
