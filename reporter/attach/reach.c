#include "attach/reach.h"

#include <sys/stat.h>

static bool is_open_to(uint64_t user, const char *path, mode_t others)
{
    struct stat file;
    return !stat(path, &file) &&
           (!user || file.st_uid == user || (file.st_mode & others) == others);
}

bool mp_is_in_reach(const struct mp_target *target, const char *path)
{
    uint64_t user = mp_status_number(target->status, "Uid", 10);
    bool is_open = mp_sees_same_file(target->pid, path) && is_open_to(user, path, S_IROTH);
    char *folder = mp_strdup(path);
    for (char *slash; is_open && (slash = strrchr(folder, '/')) > folder;) {
        *slash = '\0';
        is_open = is_open_to(user, folder, S_IXOTH);
    }
    free(folder);
    return is_open;
}
