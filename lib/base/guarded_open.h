/* Opening a path so that no other user's link or file decides where we write: see docs/users.md. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Beside errno's numbers: another user's link or file is in the way. */
enum { MP_EFOREIGN = 4000 };

enum mp_file_kinds { MP_ANY_FILE, MP_REGULAR_FILE };

/*
 * As open(), but O_TRUNC is not allowed. Returns a descriptor, a negative errno or -MP_EFOREIGN;
 * with MP_REGULAR_FILE, -EMEDIUMTYPE for anything else. It takes three descriptors for a moment.
 */
int mp_open_guarded(const char *path, int flags, int mode, enum mp_file_kinds kinds);

/* Whether a file's owner is this user or root. */
bool mp_is_trusted_owner(uint32_t owner);

/*
 * Whether users other than its owner may write to it. A group with the owner's id is theirs alone.
 */
bool mp_is_open_to_others(const struct stat *status);
