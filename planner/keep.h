/* Puts the reply in the cache: see plans/cache.h. */
#pragma once

/*
 * Call it before anything is read, with the planner's whole command line. It does nothing unless
 * the environment names a folder.
 */
void mp_prepare_to_keep(const char *const *arguments);

/* Call it once the reply is whole. A failure only costs the next start its time. */
void mp_keep_reply(const char *const *arguments);
