/* The locks that were waited for most: in the last interval or, once nothing runs, in the run. */
#pragma once

#include "top/watch.h"

/* Prints nothing if none was. `columns` is as for mp_watch_text(). */
void mp_watched_locks_text(FILE *out, const struct mp_watch *watch, size_t columns);
/* The same for the barriers that someone comes last to, always over the whole run. */
void mp_watched_barriers_text(FILE *out, const struct mp_watch *watch, size_t columns);
/* Adds "recent_locks". */
void mp_watched_locks_json(json_object *document, const struct mp_watch *watch);
