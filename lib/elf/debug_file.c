#include "elf/debug_file.h"

#include "base/guarded_open.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

const struct mp_debug_watcher *mp_debug_watcher;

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

static int search(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                  const char *path, const char *link, GElf_Word crc, char **found)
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

static bool name_by_build_id(Dwfl_Module *module, char path[PATH_MAX])
{
    const unsigned char *id;
    int length = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    if (length <= 0 || length > NAME_MAX)
        return false;
    char *end = stpcpy(path, SYSTEM_FOLDER "/.build-id/");
    for (int i = 0; i < length; i++)
        end += sprintf(end, i ? "%02x" : "%02x/", id[i]);
    memcpy(end, ".debug", sizeof ".debug");
    return true;
}

/* Each of these tells the watcher of places where libdw looks, and returns whether any is taken. */
static __attribute__((format(printf, 1, 2))) bool watch(const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    bool fits = mp_vformat(path, sizeof path, format, arguments);
    va_end(arguments);
    mp_debug_watcher->may_read(path);
    return !fits || !lstat(path, &(struct stat){0});
}

/* In .debug, and in the system's folder under each tail of the object's own. */
static bool watch_folders(const char *path, const char *name, const char *ending)
{
    const char *end = mp_base_name(path);
    bool is_taken = watch("%.*s.debug/%s%s", (int)(end - path), path, name, ending);
    for (const char *tail = path; *path == '/' && tail; tail = strchr(tail + 1, '/'))
        is_taken |= watch(SYSTEM_FOLDER "%.*s%s%s", (int)(end - tail), tail, name, ending);
    return is_taken;
}

static bool watch_names(const char *path, const char *link)
{
    const char *own = mp_base_name(path), *name = link ? link : own, *ending = link ? "" : ".debug";
    /* A debug file may have its object's name, and lie in another folder. */
    bool is_taken = (*ending || strcmp(name, own) != 0) &&
                    watch("%.*s%s%s", (int)(own - path), path, name, ending);
    is_taken |= watch_folders(path, name, ending);
    is_taken |= !link && watch_folders(path, own, "");
    /* That of the part which several debug files share (dwz). */
    is_taken |= *name == '/' && watch("%s", name);
    return is_taken;
}

static bool watch_all_names(const char *path, const char *link)
{
    char real[PATH_MAX];
    bool is_taken = watch_names(path, link);
    is_taken |= realpath(path, real) && strcmp(real, path) != 0 && watch_names(real, link);
    return is_taken;
}

static bool is_open_as(int fd, const char *path)
{
    struct stat open_file, named;
    return !fstat(fd, &open_file) && !stat(path, &named) && open_file.st_dev == named.st_dev &&
           open_file.st_ino == named.st_ino;
}

/* A file that has arrived since the search counts as passed over. */
static void watch_search(Dwfl_Module *module, const char *path, const char *link, int fd,
                         const char *found)
{
    char by_id[PATH_MAX];
    bool is_taken = name_by_build_id(module, by_id) && watch("%s", by_id);
    if (is_taken && is_open_as(fd, by_id))
        return;
    is_taken |= path && watch_all_names(path, link);
    if (fd >= 0 ? !watch("%s", found) || !is_open_as(fd, found) : is_taken)
        mp_debug_watcher->passed_over();
}

int mp_find_trusted_debug_file(Dwfl_Module *module, void **user_data, const char *name,
                               Dwarf_Addr base, const char *path, const char *link, GElf_Word crc,
                               char **found)
{
    int fd = search(module, user_data, name, base, path, link, crc, found);
    if (mp_debug_watcher)
        watch_search(module, path, link, fd, *found ? *found : "");
    return fd;
}
