#include "elf/debug_file.h"

#include "base/guarded_open.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_foreign(const struct stat *file, const struct stat *object)
{
    return file->st_uid != object->st_uid && !mp_is_trusted_owner(file->st_uid);
}

static bool is_foreign_beside(const char *path, const char *name, const char *ending,
                              const struct stat *object)
{
    char beside[PATH_MAX];
    struct stat file;
    return mp_format(beside, sizeof beside, "%.*s%s%s", (int)(mp_base_name(path) - path), path,
                     name, ending) &&
           !lstat(beside, &file) && is_foreign(&file, object);
}

/* Asked before libdw opens anything, since a FIFO there would keep the program waiting. */
static bool has_foreign_candidate(const char *path, const char *link, const struct stat *object)
{
    return is_foreign_beside(path, "", ".debug", object) ||
           is_foreign_beside(path, link ? link : mp_base_name(path), link ? "" : ".debug", object);
}

int mp_find_trusted_debug_file(Dwfl_Module *module, void **user_data, const char *name,
                               Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
                               char **found)
{
    struct stat object, file;
    char real[PATH_MAX];
    if (!path || stat(path, &object) || has_foreign_candidate(path, link, &object) ||
        (realpath(path, real) && has_foreign_candidate(real, link, &object)))
        return dwfl_build_id_find_debuginfo(module, user_data, name, base, path, link, crc, found);
    int fd = dwfl_standard_find_debuginfo(module, user_data, name, base, path, link, crc, found);
    if (fd < 0 || (!fstat(fd, &file) && !is_foreign(&file, &object)))
        return fd;
    close(fd);
    free(*found);
    *found = NULL;
    return -1;
}
