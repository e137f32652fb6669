#pragma once

#include <elfutils/libdwfl.h>

/*
 * libdw's search for a debug file, without those that another user has put beside the object: its
 * symbols decide where patches go.
 */
int mp_find_trusted_debug_file(Dwfl_Module *module, void **user_data, const char *name,
                               Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
                               char **found);

/* For whoever must know when that search could end otherwise. */
struct mp_debug_watcher {
    void (*may_read)(const char *path);
    /* A file was there and was not taken, for a reason that may pass. */
    void (*passed_over)(void);
};

extern const struct mp_debug_watcher *mp_debug_watcher; /* or NULL */
