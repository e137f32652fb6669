#include "remote/procfs.h"

#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    PARENT_FIELD = 4,
    FLAGS_FIELD = 9,
    CHILDREN_FAULTS_FIELD = 11,
    THREADS_FIELD = 20,
    START_FIELD = 22
};
enum { IS_EXITING = 4 };

char *mp_proc_file(int pid, size_t *size, const char *name, ...)
{
    va_list arguments;
    va_start(arguments, name);
    char *rest = mp_vsprintf(name, arguments), *path = mp_sprintf("/proc/%d/%s", pid, rest);
    va_end(arguments);
    FILE *in = fopen(path, "re");
    free(rest);
    free(path);
    if (!in)
        return NULL;
    char *text = NULL;
    size_t length = 0, room = BUFSIZ / 2;
    do {
        text = mp_reallocate(text, (room *= 2) + 1, 1);
        length += fread(text + length, 1, room - length, in);
    } while (length == room);
    text[length] = '\0';
    fclose(in);
    if (size)
        *size = length;
    return text;
}

int mp_open_in_proc(int pid, const char *name, int flags)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", mp_living_thread(pid), name);
    return open(path, flags | O_CLOEXEC);
}

const char *mp_status_field(const char *status, const char *name)
{
    for (const char *line = status; line && *line; line += strcspn(line, "\n"), line += !!*line) {
        const char *rest = mp_after(line, name);
        if (rest && *rest == ':')
            return rest + 1 + strspn(rest + 1, " \t");
    }
    return "";
}

uint64_t mp_status_number(const char *status, const char *name, int base)
{
    const char *field = mp_status_field(status, name);
    const char *tab = memrchr(field, '\t', strcspn(field, "\n"));
    return strtoull(tab ? tab : field, NULL, base);
}

/* Fields count from 1. The second, the name, may hold anything. */
static const char *stat_field(const char *stat, int number)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

uint64_t mp_start_time(int pid)
{
    char *stat = mp_proc_file(pid, NULL, "stat");
    /* A leader that has ended stays a zombie while other threads run. */
    bool has_ended = !*stat_field(stat, START_FIELD) ||
                     (strtoul(stat_field(stat, FLAGS_FIELD), NULL, 10) & IS_EXITING &&
                      strtol(stat_field(stat, THREADS_FIELD), NULL, 10) <= 1);
    uint64_t time = has_ended ? 0 : 1 + strtoull(stat_field(stat, START_FIELD), NULL, 10);
    free(stat);
    return time;
}

uint64_t mp_seccomp_filters(const char *status)
{
    uint64_t filters = mp_status_number(status, "Seccomp_filters", 10);
    return filters ? filters : mp_status_number(status, "Seccomp", 10) != 0;
}

static bool is_exiting(int pid, int tid)
{
    char *stat = mp_proc_file(pid, NULL, "task/%d/stat", tid);
    bool exiting = !stat || strtoul(stat_field(stat, FLAGS_FIELD), NULL, 10) & IS_EXITING;
    free(stat);
    return exiting;
}

int mp_living_thread(int pid)
{
    mp_pids threads = is_exiting(pid, pid) ? mp_threads_of(pid) : (mp_pids){0};
    int living = pid;
    MP_EACH (tid, threads)
        living = living == pid && !is_exiting(pid, *tid) ? *tid : living;
    free(threads.items);
    return living;
}

static mp_pids numbers_in(const char *path)
{
    mp_pids pids = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            *MP_PUSH(pids) = pid;
    }
    if (folder)
        closedir(folder);
    return pids;
}

mp_pids mp_threads_of(int pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return numbers_in(path);
}

mp_pids mp_all_processes(void)
{
    return numbers_in("/proc");
}

bool mp_has_pid(const mp_pids *pids, int pid)
{
    MP_EACH (each, *pids)
        if (*each == pid)
            return true;
    return false;
}

mp_pids mp_descendants_of(int pid)
{
    mp_pids all = mp_all_processes(), found = {0};
    int *parents = mp_allocate(all.count, sizeof *parents);
    for (size_t i = 0; i < all.count; i++) {
        char *stat = mp_proc_file(all.items[i], NULL, "stat");
        parents[i] = (int)strtol(stat_field(stat, PARENT_FIELD), NULL, 10);
        free(stat);
    }
    for (size_t done = 0; done <= found.count; done++) {
        int parent = done ? found.items[done - 1] : pid;
        for (size_t i = 0; i < all.count; i++) {
            if (parents[i] != parent)
                continue;
            *MP_PUSH(found) = all.items[i];
            parents[i] = 0;
        }
    }
    free(parents);
    free(all.items);
    return found;
}

bool mp_has_had_children(int pid)
{
    char *stat = mp_proc_file(pid, NULL, "stat");
    bool has_reaped = strtoull(stat_field(stat, CHILDREN_FAULTS_FIELD), NULL, 10);
    free(stat);
    mp_pids descendants = has_reaped ? (mp_pids){0} : mp_descendants_of(pid);
    free(descendants.items);
    return has_reaped || descendants.count;
}

mp_mappings mp_mappings_of(int pid)
{
    mp_mappings mappings = {0};
    char *text = mp_proc_file(mp_living_thread(pid), NULL, "maps"), *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        struct mp_mapping *mapping = MP_PUSH(mappings);
        mapping->start = strtoull(line, &line, 16);
        mapping->end = strtoull(line + 1, &line, 16);
        mapping->is_code = memchr(line, 'x', strnlen(line, strlen(" r-x")));
        mapping->offset = strtoull(strchrnul(line + 1, ' '), &line, 16);
        mapping->inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
        mapping->path = mp_strdup(line + strspn(line, " "));
    }
    free(text);
    return mappings;
}

void mp_mappings_free(mp_mappings *mappings)
{
    MP_EACH (mapping, *mappings)
        free(mapping->path);
    free(mappings->items);
    *mappings = (mp_mappings){0};
}

static int compare_to_mapping(const void *address, const void *item)
{
    const struct mp_mapping *mapping = item;
    return (*(const uint64_t *)address >= mapping->end) -
           (*(const uint64_t *)address < mapping->start);
}

const struct mp_mapping *mp_mapping_at(const mp_mappings *mappings, uint64_t address)
{
    return mappings->count ? bsearch(&address, mappings->items, mappings->count,
                                     sizeof *mappings->items, compare_to_mapping)
                           : NULL;
}

const struct mp_mapping *mp_find_mapping(const mp_mappings *mappings, const char *glob)
{
    MP_EACH (mapping, *mappings)
        if (!fnmatch(glob, mp_base_name(mapping->path), 0))
            return mapping;
    return NULL;
}

bool mp_sees_same_file(int pid, const char *path)
{
    char *theirs = mp_sprintf("/proc/%d/root%s", mp_living_thread(pid), path);
    struct stat here, there;
    bool same = !stat(path, &here) && !stat(theirs, &there) && here.st_dev == there.st_dev &&
                here.st_ino == there.st_ino;
    free(theirs);
    return same;
}
