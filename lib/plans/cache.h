/*
 * Plans are kept between runs, in a folder for each user: see docs/users.md. The planner writes
 * them, and whoever would start it looks here first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MP_CACHE_VARIABLE "MONITORPROF_CACHE_DIR"
#define MP_DEFAULT_CACHE_DIR "/tmp"

/* The folder that a value of the variable stands for, which may be NULL. NULL for no cache. */
const char *mp_cache_parent(const char *value);

/* Opens this user's folder in `parent`. Returns a descriptor, a negative errno or -MP_EFOREIGN. */
int mp_open_cache(const char *parent, bool create);

/* A private and writable mapping that starts with a reply. */
struct mp_cached_plan {
    char *bytes;
    size_t reply_size, mapped_size;
};

/* What the planner would reply to `arguments`. `bytes` is NULL if the cache does not have that. */
struct mp_cached_plan mp_fetch_plan(const char *parent, const char *const *arguments);
