/* The names that glibc's headers put in the place of those that a program's source uses. */
#pragma once

#include "patterns/patterns.h"

struct mp_libc_name {
    char text[48];
};

bool mp_is_glibc(const char *path);

/*
 * Undoes one renaming: __pread64_chk gives pread64, and that gives pread. Returns false if there is
 * none. `name` may be `before->text`.
 */
bool mp_libc_name_before(const char *name, struct mp_libc_name *before);

/* Undoes them all. The result is `name`, or lies in `room`. */
const char *mp_libc_name_in_source(const char *name, struct mp_libc_name *room);

/* Some take more arguments than the function that they stand for, and before its own. */
struct mp_purpose mp_libc_purpose(const char *name, struct mp_purpose purpose);

/* Whether glibc before 2.33 linked a function of this name into each object that used it. */
bool mp_libc_was_linked_in(const char *name);
