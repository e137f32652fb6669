/* The first perf event on a machine stalls whoever opens it for some 10 ms. */
#pragma once

/*
 * Takes that stall, and spares others it for as long as the descriptor is open. Returns -1 where
 * perf events are refused, or a filter may kill for trying.
 */
int mp_warm_up_perf_events(void);

/* The same in a moment, on another thread, and until we exit. */
void mp_keep_perf_events_warm(void);

/* The variable that tells measure.so of it. The caller frees it. */
char *mp_perf_holder_setting(void);
