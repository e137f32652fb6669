#include "process/pool.h"

#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"
#include "probe/features.h"
#include "probe/threads.h"
#include "process/lasting.h"
#include "process/output.h"
#include "process/paths.h"
#include "process/run.h"
#include "profile/dump_file.h"
#include "profile/live.h"
#include "profile/recorded.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/settings.h"
#include "runtime/storage.h"

#include <sys/file.h>

enum {
    /* Children that have sections of their own: the most, and the fewest once the dump is large. */
    MOST_APART = 256,
    FEWEST_APART = 64,
    LARGE_DUMP = 1 << 20,
    STATE_NAME_SIZE = 64,
    /* Closing a pool closes those inside it, on a stack that may be small. */
    MOST_GENERATIONS = 3,
    /* With one of these passed, the next tenant would lack rows that a new state has room for. */
    LASTING_LIMITS = 1 << MP_LIMIT_SITE_ROWS | 1 << MP_LIMIT_LOCK_ROWS | 1 << MP_LIMIT_SITES |
                     1 << MP_LIMIT_MODULES | 1 << MP_LIMIT_LOCKS | 1 << MP_LIMIT_INITIALISED |
                     1 << MP_LIMIT_SLOW_CALLS | 1 << MP_LIMIT_INTERVALS | 1 << MP_LIMIT_TIGHT_STATE,
};

/* In place of an entry's image, while a child fills it in. */
#define RESERVED UINT64_MAX

enum outcome { TAKEN, IN_USE, UNFIT };

/* These serve the start and the end of an image, which each have a lock and never overlap. */
static char path[PATH_MAX];
MP_SET_AT_FORK static struct {
    struct mp_pool_entry *entry; /* in the parent's state */
    struct mp_steerings steerings;
    char parent_name[STATE_NAME_SIZE]; /* of the file that holds that state */
} claim;
MP_SET_AT_FORK static bool has_left;

/* A trace and counters belong to one process. */
static bool may_pool(void)
{
    return !mp_settings.trace_all && !*mp_settings.events && !mp_is_sandboxed() &&
           mp_output_is_for_children_too();
}

void mp_pool_before_fork(void)
{
    struct mp_pool_of_image *own = &mp_state->pool;
    if (!mp_load(&mp_image.stamp) || mp_load(&own->entries))
        return;
    uint32_t apart = mp_load(&own->dump_size) < LARGE_DUMP ? MOST_APART : FEWEST_APART;
    if (mp_fetch_add(&own->forks, 1) < apart || own->generation >= MOST_GENERATIONS || !may_pool())
        return;
    struct mp_aside aside;
    mp_step_aside(&aside);
    if (mp_survives(SYS_fchmod, -1, 0, 0) && mp_survives(SYS_tgkill, 0, 0, 0))
        mp_ensure(&own->entries, sizeof(struct mp_pool), NULL);
    mp_step_back(&aside);
}

static struct mp_pool *pool_in(struct mp_view view)
{
    return MP_VIEW(&view, struct mp_pool, view.state->pool.entries);
}

static bool find_path(const struct mp_pool_entry *entry, uint64_t image)
{
    return image && (entry->is_unannounced ? mp_unannounced_state_path(path, mp_run.id, image)
                                           : mp_state_path(path, image));
}

static void close_pool(struct mp_view view, uint64_t image, unsigned generations);

/* Takes a state out of its pool, and moves it to the dump unless a tenant is there to do that. */
static void retire(const struct mp_pool_entry *entry, uint64_t image, uint64_t parent_image,
                   unsigned generations)
{
    int folder = image && mp_state_folder(path)
                     ? mp_open_guarded(path, O_PATH | O_DIRECTORY, 0, MP_ANY_FILE)
                     : -1;
    if (folder < 0)
        return;
    struct mp_live live;
    if (find_path(entry, image) &&
        !mp_live_open(folder, mp_base_name(path), image, NULL, true, &live)) {
        struct mp_view view = mp_view_of(live.base, live.size);
        struct mp_pool_of_image *pooled = &view.state->pool;
        if (pooled->parent_image == parent_image &&
            (mp_exchange(&pooled->tenancy, MP_UNPOOLED) == MP_VACANT || !live.running)) {
            close_pool(view, image, generations - 1);
            mp_live_fold_unasked(&live, image);
        }
        mp_live_close(&live);
    }
    mp_sys_close(folder);
}

static void close_pool(struct mp_view view, uint64_t image, unsigned generations)
{
    struct mp_pool *pool = generations ? pool_in(view) : NULL;
    if (!pool)
        return;
    /* A child that is only now adding its state either is seen here, or sees this. */
    mp_store(&pool->is_closed, 1);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (uint32_t i = 0; i < MP_MIN(mp_load(&pool->count), (uint32_t)MP_MOST_POOLED); i++)
        retire(&pool->entries[i], mp_load_acquire(&pool->entries[i].image), image, generations);
}

static struct mp_steerings steerings_of(const struct mp_state *state)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return (struct mp_steerings){mp_load(&state->epoch), mp_load(&state->switch_count),
                                 mp_load(&state->changes)};
}

/*
 * `ctl` passes over vacant states, so one that it has missed is of no further use. It steers the
 * parent first: after this look, it will find the state locked, and steer that too.
 */
static bool fits(const struct mp_state *state, const struct mp_state *parent)
{
    struct mp_steerings then = state->pool.steerings, now = steerings_of(parent);
    return then.resets == now.resets && then.switches == now.switches &&
           then.changes == now.changes && state->paused == mp_load(&parent->paused) &&
           state->pool.function_count == mp_functions_known_here(parent) &&
           !(state->limits_passed & LASTING_LIMITS) && !state->out_of_room;
}

static enum outcome map_if_vacant(int fd, struct mp_state **state)
{
    struct stat file = {0};
    if (mp_sys(SYS_flock, fd, LOCK_EX | LOCK_NB) == -EWOULDBLOCK)
        return IN_USE;
    bool is_vacant = !mp_sys(SYS_fstat, fd, &file) && file.st_mode == (S_IFREG | MP_VACANT_MODE) &&
                     file.st_nlink == 1 && file.st_uid == mp_sys(SYS_geteuid, 0);
    return is_vacant && !mp_sys(SYS_fchmod, fd, MP_OCCUPIED_MODE) &&
                   !mp_storage_take_over(fd, &file, state)
               ? TAKEN
               : UNFIT;
}

/* Not a guarded open, which takes several times as long: the file itself is checked instead. */
static int open_state(const char *name)
{
    return mp_sys_open(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
}

static enum outcome take(const struct mp_pool_entry *entry, uint64_t image,
                         const struct mp_state *parent)
{
    if (image == RESERVED)
        return IN_USE;
    int fd = find_path(entry, image) ? open_state(path) : -1;
    if (fd < 0)
        return UNFIT;
    struct mp_state *state = NULL;
    enum outcome outcome = map_if_vacant(fd, &state);
    mp_sys_close(fd);
    if (outcome != TAKEN)
        return outcome;
    uint32_t vacant = MP_VACANT;
    if (state->image != image || !fits(state, parent) ||
        !mp_compare_exchange(&state->pool.tenancy, &vacant, MP_OCCUPIED)) {
        mp_storage_give_back(state);
        return UNFIT;
    }
    mp_state = state;
    return TAKEN;
}

static void move_in(uint32_t pid)
{
    struct mp_state *state = mp_state;
    mp_output_take_over(path);
    mp_registry_take_over(state->pool.function_count);
    mp_keep_what_lasts();
    MP_EACH_FEATURE (feature, take_over)
        feature->take_over();
    mp_take_over_threads();
    uint64_t now = mp_recorded_since_reset(state, mp_now());
    state->pool.vacant_ticks += now - MP_MIN(mp_recorded_since_reset(state, state->end_tick), now);
    state->pool.earlier++;
    state->pid = pid;
    state->parent = mp_sys(SYS_getppid, 0);
    mp_store_release(&state->ending, MP_ENDING_NONE);
}

/* In a pid namespace for each child, they all have the same number. */
static bool has_gone(uint32_t pid, uint32_t own_pid)
{
    return pid && (pid == own_pid || mp_sys(SYS_tgkill, pid, pid, 0) == -ESRCH);
}

static struct mp_pool_entry *new_entry(struct mp_pool *pool, uint32_t pid)
{
    uint32_t count = mp_load(&pool->count);
    while (count < MP_MOST_POOLED && !mp_compare_exchange(&pool->count, &count, count + 1))
        continue;
    if (count >= MP_MOST_POOLED)
        return NULL;
    mp_store(&pool->entries[count].pid, pid);
    return &pool->entries[count];
}

bool mp_pool_take_over(struct mp_state *parent)
{
    struct mp_pool *pool = pool_in(mp_view_of(parent, mp_storage_inherited_size()));
    claim.entry = NULL;
    has_left = false;
    if (!pool || mp_load(&pool->is_closed) || !may_pool())
        return false;
    uint32_t pid = mp_sys(SYS_getpid, 0);
    /* The newest first: children that live long gather at the other end. */
    for (uint32_t i = MP_MIN(mp_load(&pool->count), (uint32_t)MP_MOST_POOLED);
         i-- && !claim.entry;) {
        struct mp_pool_entry *entry = &pool->entries[i];
        uint32_t last = mp_load(&entry->pid);
        if (!has_gone(last, pid) || !mp_compare_exchange(&entry->pid, &last, pid))
            continue;
        uint64_t image = mp_load_acquire(&entry->image);
        enum outcome outcome = take(entry, image, parent);
        if (outcome == TAKEN) {
            move_in(pid);
            return true;
        }
        if (outcome == IN_USE) {
            mp_store(&entry->pid, last);
            continue;
        }
        retire(entry, image, parent->image, MOST_GENERATIONS);
        if (mp_compare_exchange(&entry->image, &image, 0))
            claim.entry = entry;
    }
    if (!claim.entry)
        claim.entry = new_entry(pool, pid);
    /* Before the new state copies anything, so that a change meanwhile shows as a difference. */
    claim.steerings = steerings_of(parent);
    mp_format(claim.parent_name, sizeof claim.parent_name, "%s",
              mp_base_name(mp_output_state_path()));
    return false;
}

/* A pid keeps no sibling in another pid namespace from claiming the same entry. */
static struct mp_pool_entry *reserve(struct mp_pool *pool, struct mp_pool_entry *entry)
{
    while (entry && !mp_compare_exchange(&entry->image, &(uint64_t){0}, RESERVED))
        entry = new_entry(pool, mp_state->pid);
    return entry;
}

void mp_pool_add_own_state(struct mp_state *parent)
{
    struct mp_view view = mp_view_of(parent, mp_storage_inherited_size());
    struct mp_pool_of_image *own = &mp_state->pool;
    mp_store(&parent->pool.dump_size, mp_state->announced_at);
    struct mp_pool_entry *entry = mp_state->is_private ? NULL : reserve(pool_in(view), claim.entry);
    if (!entry)
        return;
    bool is_nested = mp_load(&parent->pool.tenancy) != MP_UNPOOLED;
    own->keeper =
        mp_store_text(is_nested ? mp_view_text(&view, parent->pool.keeper) : claim.parent_name);
    own->generation = is_nested ? parent->pool.generation + 1 : 1;
    own->parent_image = parent->image;
    own->function_count = mp_state->function_count;
    own->steerings = claim.steerings;
    own->tenancy = MP_OCCUPIED;
    entry->is_unannounced = !mp_number_of_own_file(mp_base_name(mp_output_state_path()), ".state");
    mp_store_release(&entry->image, mp_state->image);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (mp_load(&pool_in(view)->is_closed))
        mp_store(&own->tenancy, MP_UNPOOLED);
}

static bool set_mode(int mode)
{
    struct stat file = {0};
    int fd = open_state(mp_output_state_path());
    bool is_set = fd >= 0 && !mp_sys(SYS_fstat, fd, &file) && mp_storage_is_in(&file) &&
                  !mp_sys(SYS_fchmod, fd, mode);
    if (fd >= 0)
        mp_sys_close(fd);
    return is_set;
}

/* Others add a state only to a dump that announces it, which one that was rotated does not. */
static bool has_lost_its_dump(void)
{
    if (!mp_state->announced_at)
        return false;
    struct mp_view view = mp_own_view();
    const char *name = mp_view_text(&view, mp_state->dump_path);
    struct stat file = {0};
    long error = mp_sys(SYS_newfstatat, AT_FDCWD, name, &file, 0);
    if (error || !mp_file_ids_equal(mp_file_id_of(&file), mp_state->dump))
        return !error || error == -ENOENT;
    struct mp_dump_file dump = {.fd = mp_sys_open(name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0)};
    if (dump.fd < 0)
        return false;
    bool is_announced = mp_dump_announces(&dump, mp_state->image, mp_state->announced_at);
    mp_sys_close(dump.fd);
    return !is_announced;
}

bool mp_pool_leave(void)
{
    uint32_t *tenancy = &mp_state->pool.tenancy, occupied = MP_OCCUPIED;
    has_left = mp_load(tenancy) == MP_OCCUPIED && !mp_is_sandboxed() && !has_lost_its_dump() &&
               set_mode(MP_VACANT_MODE);
    if (has_left && mp_compare_exchange(tenancy, &occupied, MP_VACANT))
        return true;
    mp_store(tenancy, MP_UNPOOLED);
    close_pool(mp_own_view(), mp_state->image, MOST_GENERATIONS);
    return false;
}

bool mp_pool_resume(void)
{
    uint32_t *tenancy = &mp_state->pool.tenancy, vacant = MP_VACANT;
    bool is_in_file = has_left && set_mode(MP_OCCUPIED_MODE), may_be_retired = has_left;
    has_left = false;
    if (is_in_file && mp_compare_exchange(tenancy, &vacant, MP_OCCUPIED))
        return true;
    mp_store(tenancy, MP_UNPOOLED);
    /* The parent may be removing the file right now. After this, it is gone for certain. */
    if (may_be_retired && *mp_output_state_path())
        mp_output_finish();
    struct mp_pool *pool = pool_in(mp_own_view());
    if (pool)
        mp_store(&pool->is_closed, 0);
    return false;
}
