/*
 * Reading a thread's counters around its calls. What the recorder does for a call inside another is
 * read too, and taken off the outer call.
 */
#pragma once

#include "features/events/events.h"
#include "probe/features.h"

/* For the events that have been planned. */
const struct mp_meter *mp_event_meter(void);

void mp_clear_cell_events(struct mp_cell *cell);

/* The counters stay open for its last calls, until another thread finds that it has gone. */
void mp_retire_counters(struct mp_thread *thread);
/* For a thread that has gone. */
void mp_close_counters(struct mp_thread *thread);
