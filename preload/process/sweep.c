#include "process/sweep.h"

#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"
#include "features/locks/sharing.h"
#include "process/paths.h"
#include "process/pool.h"
#include "profile/live.h"
#include "profile/view.h"

#include <dirent.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    /* These two bound what a start pays for earlier runs. */
    MOST_LOOKED_AT = 512,
    MOST_FOLDED = 8,
    ORPHANS_KEPT = 8,
    ORPHAN_LIFE_S = 24 * 60 * 60,
};

struct sweep {
    int folder;
    uint64_t replaced_run;
    const char *replaced_dump;
    unsigned folded, orphan_count;
    struct orphan {
        uint64_t image, changed_ns;
    } orphans[ORPHANS_KEPT];
    /* Vacant states of other releases. Any running process of one may be their pool's parent. */
    uint64_t vacant[2 * ORPHANS_KEPT];
    unsigned vacant_count;
    bool has_running_stranger;
};

/* Only the start of a process sweeps, and that happens once. */
static char path[PATH_MAX];

static const char *name_of(uint64_t image)
{
    return mp_state_path(path, image) ? mp_base_name(path) : "";
}

static void remove_state(const struct sweep *sweep, uint64_t image)
{
    mp_sys(SYS_unlinkat, sweep->folder, name_of(image), 0);
}

static void keep_if_recent(struct sweep *sweep, uint64_t image)
{
    struct stat status = {0};
    if (mp_sys(SYS_newfstatat, sweep->folder, name_of(image), &status, AT_SYMLINK_NOFOLLOW))
        return;
    struct orphan orphan = {image, status.st_mtim.tv_sec * 1000000000UL + status.st_mtim.tv_nsec};
    if ((long)(mp_sys_clock_ns(CLOCK_REALTIME) / 1000000000) - status.st_mtim.tv_sec >
        ORPHAN_LIFE_S) {
        remove_state(sweep, image);
        return;
    }
    if (sweep->orphan_count < ORPHANS_KEPT) {
        sweep->orphans[sweep->orphan_count++] = orphan;
        return;
    }
    for (size_t i = 0; i < ORPHANS_KEPT; i++) {
        struct orphan kept = sweep->orphans[i];
        if (kept.changed_ns < orphan.changed_ns) {
            sweep->orphans[i] = orphan;
            orphan = kept;
        }
    }
    remove_state(sweep, orphan.image);
}

/* Another release's, or that of a process killed as it started. */
static void look_at_unreadable(struct sweep *sweep, uint64_t image)
{
    struct stat status = {0};
    if (mp_live_is_running(sweep->folder, name_of(image)))
        sweep->has_running_stranger = true;
    else if (mp_sys(SYS_newfstatat, sweep->folder, name_of(image), &status, AT_SYMLINK_NOFOLLOW) ||
             status.st_mode != (S_IFREG | MP_VACANT_MODE))
        keep_if_recent(sweep, image);
    else if (sweep->vacant_count < MP_COUNT(sweep->vacant))
        sweep->vacant[sweep->vacant_count++] = image;
}

static void look_at(struct sweep *sweep, uint64_t image)
{
    struct mp_live live;
    int error = mp_live_open(sweep->folder, name_of(image), image, NULL, false, &live);
    if (error == -EINVAL)
        look_at_unreadable(sweep, image);
    if (error)
        return;
    struct mp_view view = mp_view_of(live.base, live.size);
    bool is_over = !live.running && !live.is_kept;
    if (is_over && sweep->replaced_run && view.state->run == sweep->replaced_run &&
        mp_equal(mp_view_text(&view, view.state->dump_path), sweep->replaced_dump)) {
        remove_state(sweep, image);
    } else if (is_over && sweep->folded < MOST_FOLDED) {
        if (mp_live_fold_unasked(&live, image))
            sweep->folded++;
        else
            keep_if_recent(sweep, image);
    }
    mp_live_close(&live);
}

void mp_sweep_state_folder(uint64_t own_image, uint64_t replaced_run, const char *replaced_dump)
{
    int folder =
        mp_state_folder(path) ? mp_open_guarded(path, O_RDONLY | O_DIRECTORY, 0, MP_ANY_FILE) : -1;
    if (folder < 0)
        return;
    struct sweep sweep = {
        .folder = folder, .replaced_run = replaced_run, .replaced_dump = replaced_dump};
    char replaced[48];
    mp_format(replaced, sizeof replaced, MP_UNANNOUNCED_PREFIX, replaced_run);
    _Alignas(struct dirent64) char entries[2048] = {0};
    unsigned looked_at = 0;
    long size;
    while (looked_at < MOST_LOOKED_AT &&
           (size = mp_sys(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; looked_at++) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            uint64_t image = mp_number_of_own_file(entry->d_name, ".state");
            if (image && image != own_image)
                look_at(&sweep, image);
            else if (mp_number_of_own_file(entry->d_name, MP_QUEUES_SUFFIX))
                mp_remove_unused_queues(folder, entry->d_name);
            else if (replaced_run && mp_after(entry->d_name, replaced))
                mp_sys(SYS_unlinkat, folder, entry->d_name, 0);
            at += entry->d_reclen;
        }
    }
    if (!sweep.has_running_stranger)
        for (unsigned i = 0; i < sweep.vacant_count; i++)
            keep_if_recent(&sweep, sweep.vacant[i]);
    mp_sys_close(folder);
}
