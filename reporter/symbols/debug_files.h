/*
 * Finds the files that hold an object's debug information. libdw's own search knows no sysroot,
 * and opens whatever a path leads to.
 */
#pragma once

#include "common/memory.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

enum { MP_LONGEST_BUILD_ID = 64 };

/* Where to look. Each path is tried below the sysroot, and then as it is. */
struct mp_search {
    const char *sysroot; /* may be NULL */
    mp_strings files;    /* the object as recorded and as found, and its debug file */
};

/* Adds a file that was found below `root`, so that others are looked for beside it. */
void mp_search_add(struct mp_search *search, const char *root, const char *path);

/* Adds the paths that `name` stands for, seen from each of the search's files. */
void mp_add_beside(mp_strings *paths, const struct mp_search *search, const char *name);

typedef bool mp_file_test(Elf *elf, const void *wanted);

/* The first of the paths' files that fits, or NULL. Frees the paths. */
Elf *mp_search_for(const struct mp_search *search, mp_strings paths, mp_file_test *fits,
                   const void *wanted);

/* These two return a descriptor, or -1. The second finds dwz's file, which objects share. */
int mp_open_debug_file(struct mp_search *search, Elf *object);
int mp_open_alternate_file(const struct mp_search *search, Dwarf *dwarf);

/* Where a debug file lies by its build id, for the caller to free. NULL if that is too short. */
char *mp_build_id_path(const char *hex);

/* Maps a file and closes the descriptor: a program may have more files than we have of those. */
Elf *mp_map_elf(int fd);
