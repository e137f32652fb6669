#include "loader/file.h"

#include "base/sys.h"
#include "base/text.h"

#include <sys/auxv.h>

static const char *name_of(const struct mp_object *object)
{
    return *object->path ? object->path : mp_program_path();
}

bool mp_has_passing_name(const struct mp_object *object)
{
    const char *name = name_of(object);
    return *name != '/' || mp_after(name, "/proc/") || mp_after(name, "/dev/fd/");
}

/*
 * The link is named by a mapping's exact bounds, which mprotect() changes, so any segment will do.
 */
static long ask_kernel(const struct mp_object *object, char path[PATH_MAX])
{
    uintptr_t page = getauxval(AT_PAGESZ);
    long length = 0;
    for (size_t i = 0; i < object->header_count && length <= 0; i++) {
        const ElfW(Phdr) *segment = &object->headers[i];
        uintptr_t start = object->bias + segment->p_vaddr, end = start + segment->p_filesz;
        char link[64];
        mp_format(link, sizeof link, "/proc/self/map_files/%lx-%lx", start & -page,
                  (end + page - 1) & -page);
        if (segment->p_type == PT_LOAD)
            length = mp_sys(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    }
    return length;
}

static void join_with_working_folder(const char *name, char path[PATH_MAX])
{
    /* The vDSO's name has no slash. */
    bool is_relative = *name != '/' && mp_find(name, "/") && mp_sys(SYS_getcwd, path, PATH_MAX) > 0;
    size_t length = is_relative ? mp_length(path) : 0;
    mp_format(path + length, PATH_MAX - length, "%s%s", is_relative ? "/" : "", name);
}

bool mp_mapped_path(const struct mp_object *object, char path[PATH_MAX])
{
    static const char mark[] = " (deleted)";
    long length = ask_kernel(object, path), marked_at = length - (long)(sizeof mark - 1);
    if (length <= 0) {
        join_with_working_folder(name_of(object), path);
        return true;
    }
    path[length] = '\0';
    bool is_removed = marked_at > 0 && mp_equal(path + marked_at, mark);
    path[is_removed ? marked_at : length] = '\0';
    return !is_removed;
}
