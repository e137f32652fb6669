/* Files that a dump or a binary names. Such a path may lead to a FIFO, a device or a folder. */
#pragma once

/*
 * In both, `root` is the folder that stands for "/", also in symbolic links and for "..".
 * NULL is this process's own.
 */

/*
 * Opens a regular file for reading. Anything else is not opened at all, and gives -ENODEV, as does
 * an empty file. Returns a descriptor, or a negative errno.
 */
int mp_open_regular(const char *root, const char *path);

/* The path without links, as seen from inside the root, for the caller to free; or NULL. */
char *mp_real_path(const char *root, const char *path);
