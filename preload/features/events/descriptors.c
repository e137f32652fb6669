#include "features/events/descriptors.h"

#include "base/sys.h"
#include "runtime/context.h"
#include "runtime/helper.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>

enum {
    MOST_KEPT = 4096,
    /* The kernel's table is as long as its highest number, and fork copies it. */
    HIGHEST_START = 16384,
    /* Under a lower limit, the program may need every number. */
    PLENTY = 1024,
};

static struct {
    int fd;
    uint64_t id;
} kept[MOST_KEPT];

/* Above the soft limit the program can never be given the number, and loses none of its own. */
static long copy_above_limit(void *fd)
{
    struct rlimit limit = {0, 0};
    mp_sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (mp_sys(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL))
        return -EMFILE;
    return mp_sys(SYS_fcntl, *(const int *)fd, F_DUPFD_CLOEXEC, limit.rlim_cur);
}

static long copy_out_of_the_way(int fd)
{
    struct rlimit limit = {0, 0};
    mp_sys(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (limit.rlim_cur < limit.rlim_max && limit.rlim_cur <= HIGHEST_START)
        return mp_run_with_own_limits(copy_above_limit, &fd);
    if (limit.rlim_cur <= PLENTY)
        return -EMFILE;
    return mp_sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC,
                  MP_MIN(limit.rlim_cur - limit.rlim_cur / 16, (rlim_t)HIGHEST_START));
}

int mp_keep_event_descriptor(int fd, uint64_t *id)
{
    int copy = -EMFILE;
    mp_lock_word(&mp_image.descriptor_lock);
    size_t free = 0;
    while (free < MOST_KEPT && kept[free].id)
        free++;
    if (free < MOST_KEPT && !mp_sys(SYS_ioctl, fd, PERF_EVENT_IOC_ID, id))
        copy = (int)copy_out_of_the_way(fd);
    if (copy >= 0) {
        kept[free].fd = copy;
        kept[free].id = *id;
    }
    mp_unlock_word(&mp_image.descriptor_lock);
    mp_sys_close(fd);
    return copy < 0 ? -EMFILE : copy;
}

bool mp_is_event_descriptor(int fd, uint64_t id)
{
    uint64_t found = 0;
    return !mp_sys(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &found) && found == id;
}

void mp_release_event_descriptor(int fd, uint64_t id)
{
    if (mp_is_event_descriptor(fd, id))
        mp_sys_close(fd);
    for (size_t i = 0; i < MOST_KEPT; i++) {
        if (mp_load(&kept[i].id) == id) {
            mp_store(&kept[i].id, 0);
            return;
        }
    }
}

void mp_release_all_event_descriptors(void)
{
    for (size_t i = 0; i < MOST_KEPT; i++)
        if (kept[i].id)
            mp_release_event_descriptor(kept[i].fd, kept[i].id);
}
