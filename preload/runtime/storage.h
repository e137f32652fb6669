/* The memory of the live state. All of it starts zeroed, and it is only given back whole. */
#pragma once

#include "runtime/context.h"

#include <stddef.h>
#include <sys/stat.h>

/*
 * Maps a new state, backed by a new file at `path`, or by memory alone if that is NULL. It does not
 * become mp_state yet. Returns 0 or a negative errno.
 */
int mp_storage_create(const char *path, struct mp_state **state);

/* The same for the state in an open file, which the caller has locked and trusts. */
int mp_storage_take_over(int fd, const struct stat *file, struct mp_state **state);
/* Undoes that. */
void mp_storage_give_back(struct mp_state *state);

/* Whether that is the file of the latest state. */
bool mp_storage_is_in(const struct stat *file);

/* For a process that allows mappings only where the kernel puts them, with no room to grow. */
void mp_storage_map_whole(void);

/* In a forked child, before and after it makes its own state: its parent's is still mapped. */
void mp_storage_forked(void);
size_t mp_storage_inherited_size(void);
void mp_storage_abandon(struct mp_state *inherited);

/* In a forked child: puts a copy of its own in place of its parent's state. */
bool mp_storage_make_private(void);

/* Lets go of mp_state, which no thread is using any more, and so of its file. */
void mp_storage_release(void);

/* Puts a state whose file was removed into a new one. No other thread may be running. */
int mp_storage_refile(const char *path);

/* These return NULL or 0 when there is no room. They are safe in signal handlers. */
void *mp_allocate_shared(size_t size);
void *mp_allocate_own(struct mp_thread *thread, size_t size);
mp_ref mp_store_text(const char *text);

/* What `*place` refers to, allocated if need be: shared, or the thread's own if one is given. */
void *mp_ensure(mp_ref *place, size_t size, struct mp_thread *owner);

/* Adds a record to a list that others may be reading or adding to. `link` is its field for that. */
void mp_push(mp_ref *head, const void *record, mp_ref *link);
/* The same, for a record that starts as struct mp_listed does. Gives it its id. */
void mp_push_listed(mp_ref *head, void *record);
/* How many records such a list has. */
uint32_t mp_listed_count(const mp_ref *head);

/* Whether to stop adding rows that have an overflow row, so that the others keep their room. */
bool mp_storage_is_tight(void);

/*
 * Private, zeroed memory outside the state, for what most processes never need. Maps it on first
 * use, which several threads may make at once. NULL if there is none.
 */
void *mp_map_once(void **place, size_t size);

/* Reserves room now, for when system calls will be forbidden. */
void mp_storage_grow_ahead(size_t size);
