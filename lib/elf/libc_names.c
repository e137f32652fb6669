#include "elf/libc_names.h"

#include "base/compiler.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

bool mp_is_glibc(const char *path)
{
    return !fnmatch("lib@(c|pthread|rt)@(.so|-2.)*", mp_base_name(path), FNM_EXTMATCH);
}

bool mp_libc_name_before(const char *name, struct mp_libc_name *before)
{
    /* What the * stands for is kept, and follows `start`. The first that fits applies. */
    static const struct {
        const char *form, *start;
    } renamings[] = {
        {"__*_chk", ""},
        {"__open*_2", "open"},
        {"__mq_open*_2", "mq_open"},
        {"__isoc99_*", ""},
        {"__isoc23_*", ""},
        {"__xpg_*", ""},
        {"__sysv_*", ""},
        {"__posix_getopt*", "getopt"},
        {"__xstat*", "stat"},
        {"__lxstat*", "lstat"},
        {"__fxstat*", "fstat"},
        {"__xmknod*", "mknod"},
        {"_setjmp*", "setjmp"},
        {"__sigsetjmp*", "sigsetjmp"},
        /* These three are one function, and __longjmp_chk stands for each. */
        {"longjmp*", "siglongjmp"},
        {"siglongjmp*", "_longjmp"},
        {"__res_init*", "res_init"},
        {"ntp_gettimex*", "ntp_gettime"},
        {"preadv64v2*", "preadv2"},
        {"pwritev64v2*", "pwritev2"},
        {"readdir64_*", "readdir_"},
        {"fts64_*", "fts_"},
        {"lockf64*", "lockf"},
        {"*64", ""},
    };
    size_t length = strlen(name);
    for (size_t i = 0; i < MP_COUNT(renamings); i++) {
        const char *form = renamings[i].form, *end = strchr(form, '*') + 1;
        size_t head = end - 1 - form, tail = strlen(end);
        if (length < head + tail || strncmp(name, form, head) != 0 ||
            strcmp(name + length - tail, end) != 0)
            continue;
        /* There it is a type, as in strtof64, and not the width of a file's offsets. */
        if (!head && strstr(name, "f64"))
            return false;
        struct mp_libc_name found;
        if (!mp_format(found.text, sizeof found.text, "%s%.*s", renamings[i].start,
                       (int)(length - head - tail), name + head))
            return false;
        *before = found;
        return *found.text;
    }
    return false;
}

struct mp_purpose mp_libc_purpose(const char *name, struct mp_purpose purpose)
{
    static const struct {
        const char *glob;
        uint8_t position, count;
    } additions[] = {
        {"__?(v)?(w)printf_chk", 1, 1},     {"__?(v)s[nw]printf_chk", 3, 2},
        {"__?(v)sprintf_chk", 2, 2},        {"__*@(printf|syslog)_chk", 2, 1},
        {"__f@(read|get)*_chk", 2, 1},      {"__recv*_chk", 4, 1},
        {"__?([fl])x@(stat|mknod)*", 1, 1},
    };
    for (size_t i = 0; i < MP_COUNT(additions); i++) {
        if (fnmatch(additions[i].glob, name, FNM_EXTMATCH))
            continue;
        purpose.argument += purpose.argument >= additions[i].position ? additions[i].count : 0;
        purpose.factor += purpose.factor >= additions[i].position ? additions[i].count : 0;
        break;
    }
    return MP_MAX(purpose.argument, purpose.factor) > MP_MOST_ARGUMENTS ? (struct mp_purpose){0}
                                                                        : purpose;
}

bool mp_libc_was_linked_in(const char *name)
{
    return (strstr(name, "stat") || strstr(name, "mknod")) &&
           !fnmatch("@(?([fl])stat|mknod)?(at)?(64)", name, FNM_EXTMATCH);
}

const char *mp_libc_name_in_source(const char *name, struct mp_libc_name *room)
{
    while (mp_libc_name_before(name, room))
        name = room->text;
    return name;
}
