#include "launch/obstacles.h"

#include "base/text.h"
#include "cli/messages.h"
#include "common/memory.h"
#include "launch/sanitizers.h"
#include "profile/sanitizers.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The kernel's own limits. */
enum { MOST_INTERPRETERS = 5, SCRIPT_HEAD = 256 };

extern const ElfW(Ehdr) __ehdr_start; /* this program's, which is built as measure.so is */

static const char uses_musl[] = "uses musl, and measure.so needs glibc";

static bool is_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

char *mp_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_file(name) ? mp_strdup(name) : NULL;
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = mp_sprintf("%.*s%s%s", length, folder, length ? "/" : "", name);
        if (is_file(path) && !access(path, X_OK))
            return path;
        free(path);
        if (!*(folder += length))
            return NULL;
    }
}

static const char *loader_of(Elf *elf)
{
    size_t count = 0, size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    elf_getphdrnum(elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; bytes && i < count && gelf_getphdr(elf, (int)i, &segment); i++)
        if (segment.p_type == PT_INTERP && segment.p_offset < size &&
            memchr(bytes + segment.p_offset, '\0', size - segment.p_offset))
            return bytes + segment.p_offset;
    return NULL;
}

static const char *elf_obstacle(Elf *elf)
{
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return "is neither an ELF program nor a script that starts with #!";
    if (header.e_machine != __ehdr_start.e_machine ||
        header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
        return "is built for another architecture than this measure.so; build monitorprof for that "
               "one";
    const char *loader = loader_of(elf);
    if (!loader)
        return "is statically linked (or is a library), so no loader reads LD_PRELOAD for it; link "
               "it dynamically";
    if (strstr(loader, "ld-musl"))
        return uses_musl;
    return NULL;
}

static const char *privilege_obstacle(int fd)
{
    struct stat status;
    if (fstat(fd, &status))
        return NULL;
    if (status.st_mode & S_ISUID)
        return "is setuid, so the loader ignores LD_PRELOAD unless its owner runs it; profile a "
               "copy without that bit";
    if (status.st_mode & S_ISGID && status.st_mode & S_IXGRP)
        return "is setgid, so the loader ignores LD_PRELOAD unless it runs in that group already; "
               "profile a copy without that bit";
    if (fgetxattr(fd, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD unless root runs it; "
               "profile a copy without them";
    return NULL;
}

/* The program that a #! line names, looking through `env`. NULL if this is no script. */
static char *interpreter_of(int fd)
{
    char head[SCRIPT_HEAD] = "", *rest;
    if (pread(fd, head, sizeof head - 1, 0) < 2 || !mp_after(head, "#!"))
        return NULL;
    head[strcspn(head, "\n")] = '\0';
    const char *word = strtok_r(head + 2, " \t", &rest);
    if (word && !strcmp(mp_base_name(word), "env"))
        while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
            ;
    char *found = word ? mp_find_program(word) : NULL;
    return found ? found : mp_strdup(word ? word : "");
}

static char *obstacle_in(const char *path, int depth, bool or_limit)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return mp_sprintf("%s cannot be read: %s", path, strerror(errno));
    char *interpreter = depth < MOST_INTERPRETERS ? interpreter_of(fd) : NULL, *result = NULL;
    const char *name = mp_base_name(path);
    if (or_limit && (!strcmp(name, "valgrind") || !strcmp(name, "valgrind.bin"))) {
        result = mp_sprintf("%s runs a program under valgrind, " MP_VALGRIND_EFFECT, path);
    } else if (interpreter) {
        char *inner = obstacle_in(interpreter, depth + 1, or_limit);
        result = inner ? mp_sprintf("%s is a script, and its interpreter %s", path, inner) : NULL;
        free(inner);
    } else {
        elf_version(EV_CURRENT);
        Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
        const char *reason = elf_obstacle(elf);
        reason = reason ? reason : privilege_obstacle(fd);
        if (reason)
            result = mp_sprintf("%s %s", path, reason);
        else if (or_limit)
            result = mp_sanitizer_obstacle(path, elf);
        elf_end(elf);
    }
    free(interpreter);
    close(fd);
    return result;
}

char *mp_find_obstacle(const char *path)
{
    return obstacle_in(path, 0, false);
}

char *mp_find_obstacle_or_limit(const char *path)
{
    return obstacle_in(path, 0, true);
}

void mp_refuse_musl(const char *name)
{
    char *path = mp_find_program(name), *obstacle = path ? mp_find_obstacle(path) : NULL;
    if (obstacle && strstr(obstacle, uses_musl))
        mp_die("%s", obstacle);
    free(obstacle);
    free(path);
}
