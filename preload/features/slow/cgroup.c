#include "features/slow/cgroup.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"

enum { LONGEST_FILE_NAME = 24 };

struct version {
    const char *mount, *quota_file, *throttled_field;
    uint64_t unit_ns;
};

static const struct version version_1 = {"/sys/fs/cgroup/cpu", "cpu.cfs_quota_us",
                                         "throttled_time ", 1};
static const struct version version_2 = {"/sys/fs/cgroup", "cpu.max", "throttled_usec ", 1000};

/* Lines are ID:CONTROLLERS:PATH. Returns the path of version 1's `cpu`, or NULL. */
static const char *version_1_path(const char *lines)
{
    static const char *const forms[] = {":cpu:", ":cpu,", ",cpu:", ",cpu,"};
    for (size_t i = 0; i < MP_COUNT(forms); i++) {
        const char *found = mp_find(lines, forms[i]);
        const char *colon = found ? mp_find(found + 1, ":") : NULL;
        if (colon)
            return colon + 1;
    }
    return NULL;
}

static const char *line_after(const char *text, const char *start)
{
    for (const char *line = text; line; line = mp_find(line, "\n")) {
        line += *line == '\n';
        if (mp_after(line, start))
            return mp_after(line, start);
    }
    return NULL;
}

/* Puts its folder in `room->path`. Returns NULL if that is not known. */
static const struct version *find_folder(struct mp_cgroup_room *room)
{
    if (mp_sys_read_file("/proc/thread-self/cgroup", room->text, sizeof room->text) <= 0)
        return NULL;
    const char *path = version_1_path(room->text);
    const struct version *version = path ? &version_1 : &version_2;
    path = path ? path : line_after(room->text, "0::");
    const char *end = path && *path == '/' ? mp_find(path, "\n") : NULL;
    /* A path that leads up is outside this cgroup namespace. */
    if (!end || mp_after(path, "/..") ||
        !mp_format(room->path, sizeof room->path - LONGEST_FILE_NAME, "%s%.*s", version->mount,
                   end == path + 1 ? 0 : (int)(end - path), path))
        return NULL;
    return version;
}

/* The number after `label` in a file of the folder whose path has that length, or 0. */
static uint64_t read_number(struct mp_cgroup_room *room, size_t length, const char *file,
                            const char *label)
{
    mp_format(room->path + length, LONGEST_FILE_NAME, "/%s", file);
    mp_sys_read_file(room->path, room->text, sizeof room->text);
    const char *digits = line_after(room->text, label);
    uint64_t value;
    return digits && mp_parse_number(digits, 10, &value) ? value : 0;
}

uint32_t mp_read_throttling(struct mp_cgroup_room *room, uint64_t *throttled_ns)
{
    *throttled_ns = 0;
    const struct version *version = find_folder(room);
    if (!version)
        return 0;
    uint32_t hash = mp_hash_text(room->path) | 1;
    bool has_quota = false;
    /* A container may be given the host's path, and have its own cgroup at the mount point. */
    for (size_t length = mp_length(room->path); length >= mp_length(version->mount);) {
        /* With no quota, it has "max" or "-1". */
        if (read_number(room, length, version->quota_file, "")) {
            has_quota = true;
            *throttled_ns +=
                read_number(room, length, "cpu.stat", version->throttled_field) * version->unit_ns;
        }
        while (room->path[--length] != '/') {
        }
    }
    return has_quota ? hash : 0;
}
