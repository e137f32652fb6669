#include "features/locks/lock_table.h"

#include "features/locks/blame.h"
#include "features/locks/lock_index.h"
#include "features/locks/sharing.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "runtime/clock.h"
#include "runtime/sandbox.h"
#include "runtime/storage.h"

enum {
    MOST_CONTENDED = MP_MAX_LOCKS - 1024, /* threads that add at once may overshoot */
    /* A program with few locks sees each apart. */
    DEAD_APART_OF_SITE = 8,
    MOST_DEAD_APART = 128,
    /* When room is short, a site with this many locks makes do with the records that it has. */
    CROWD = 32,
    CANDIDATES_TO_EVICT = 8,
    /* Enough to see past a class that wraps a mutex, or a std::scoped_lock at -O0. */
    DEPTH_OF_BIRTH = 8,
    /* After so many, one lock in so long gets those frames. */
    FIRST_DEEP_BIRTHS = 1024,
    US_PER_DEEP_BIRTH = 100,
    MOST_SITES_FOR_DEEP_BIRTHS = MP_MOST_SITES / 2,
};

/* What a record starts a life with. */
struct birth {
    uint64_t address;
    enum mp_lock_kind kind;
    bool initialised;
    mp_ref site, module;
};

static struct mp_locks_of_site *locks_of(mp_ref site)
{
    return site ? &((struct mp_site *)mp_at(site))->locks : NULL;
}

struct mp_lock *mp_find_lock(uintptr_t address)
{
    struct mp_lock *lock = mp_indexed_lock(address);
    return lock && mp_is_record_of(lock, address) ? lock : NULL;
}

static uint64_t with_top(uint64_t stack, mp_ref top)
{
    return ((stack >> 32) + 1) << 32 | top;
}

static void offer(struct mp_locks_of_site *family, struct mp_lock *lock)
{
    uint64_t stack = mp_load(&family->dead);
    do
        lock->next_dead = (mp_ref)stack;
    while (!mp_compare_exchange(&family->dead, &stack, with_top(stack, mp_ref_of(lock))));
}

static struct mp_lock *take_dead(struct mp_locks_of_site *family)
{
    uint64_t stack = mp_load_acquire(&family->dead);
    while ((mp_ref)stack) {
        struct mp_lock *lock = mp_at((mp_ref)stack);
        if (mp_compare_exchange(&family->dead, &stack, with_top(stack, mp_load(&lock->next_dead))))
            return lock;
    }
    return NULL;
}

static bool change_life(struct mp_lock *lock, uint8_t from, uint8_t to)
{
    return mp_compare_exchange(&lock->retired, &from, to);
}

static void close_cells(const struct mp_lock *lock)
{
    for (mp_ref ref = mp_load_acquire(&lock->cells); ref;) {
        struct mp_cell *cell = mp_at(ref);
        if (mp_load(&cell->match))
            mp_store(&cell->match, 0);
        ref = cell->next_of_lock;
    }
}

/* False if it was not alive. */
static bool end_life(struct mp_lock *lock)
{
    if (!change_life(lock, MP_LOCK_ALIVE, MP_LOCK_CHANGING))
        return false;
    close_cells(lock);
    mp_write_off_time_outs(lock);
    return true;
}

static bool was_used(const struct mp_lock *lock)
{
    return lock->cells || lock->contention;
}

/* A variable is named by its address, and a shared lock is known by it elsewhere. */
static bool may_move(const struct mp_lock *lock)
{
    return lock->site && !lock->module && !lock->shared && !lock->name;
}

static bool is_churning(mp_ref site)
{
    return site &&
           (mp_load(&locks_of(site)->deaths) > DEAD_APART_OF_SITE ||
            mp_load(&mp_state->locks.dead_apart) >= MOST_DEAD_APART || mp_state->pool.earlier);
}

static void retire(struct mp_lock *lock)
{
    if (!end_life(lock))
        return;
    if (lock->site && was_used(lock) && !is_churning(lock->site))
        mp_fetch_add(&locks_of(lock->site)->deaths, 1);
    bool stays_apart = was_used(lock) && !is_churning(lock->site);
    if (stays_apart)
        mp_fetch_add(&mp_state->locks.dead_apart, 1);
    if (may_move(lock) && !stays_apart)
        offer(locks_of(lock->site), lock);
    else
        mp_store_release(&lock->retired, MP_LOCK_DEAD);
}

static uint64_t last_contended(const struct mp_lock *lock)
{
    const struct mp_contention *contention = mp_at(lock->contention);
    if (!lock->contention)
        return 0;
    return mp_waiter_count(mp_load(&contention->queue.waiting)) ? UINT64_MAX
                                                                : contention->queue.last_release;
}

/* A std::mutex does not say when it dies. If this one has not, its next use gives it a record. */
static void evict_one(struct mp_locks_of_site *family)
{
    struct mp_lock *oldest = NULL;
    mp_ref ref = mp_load(&family->next_to_evict);
    for (int i = 0; i < CANDIDATES_TO_EVICT; i++) {
        struct mp_lock *lock = mp_at(ref ? ref : mp_load_acquire(&family->newest));
        ref = lock->next_of_site;
        if (may_move(lock) && !lock->initialised && !mp_load(&lock->retired) &&
            last_contended(lock) < (oldest ? last_contended(oldest) : UINT64_MAX))
            oldest = lock;
    }
    mp_store(&family->next_to_evict, ref);
    if (oldest && end_life(oldest))
        offer(family, oldest);
}

static bool is_like(const struct mp_lock *lock, const struct birth *birth)
{
    return lock->kind == birth->kind && lock->initialised == birth->initialised &&
           lock->site == birth->site && lock->module == birth->module;
}

/* The record of a dead lock of the same origin, or NULL. */
static struct mp_lock *take_over(const struct birth *birth, uint64_t shared)
{
    struct mp_lock *lock = mp_indexed_lock(birth->address);
    if (lock && is_like(lock, birth) && lock->shared == shared &&
        (!was_used(lock) || is_churning(birth->site)) &&
        change_life(lock, MP_LOCK_DEAD, MP_LOCK_CHANGING))
        return lock;
    lock = birth->site && !birth->module && !shared ? take_dead(locks_of(birth->site)) : NULL;
    if (lock && !is_like(lock, birth)) {
        mp_store_release(&lock->retired, MP_LOCK_DEAD);
        return NULL;
    }
    if (lock)
        mp_unindex_lock(lock);
    return lock;
}

static struct mp_lock *new_record(const struct birth *birth, uint64_t shared)
{
    struct mp_lock *lock = mp_allocate_shared(sizeof *lock);
    if (!lock)
        return NULL;
    *lock = (struct mp_lock){.kind = birth->kind,
                             .initialised = birth->initialised,
                             .site = birth->site,
                             .module = birth->module,
                             .retired = MP_LOCK_CHANGING};
    mp_share_lock(lock, birth->address, shared);
    mp_push_listed(&mp_state->locks.list, lock);
    if (lock->site) {
        mp_push(&locks_of(lock->site)->newest, lock, &lock->next_of_site);
        mp_fetch_add(&locks_of(lock->site)->count, 1);
    }
    return lock;
}

static struct mp_lock *begin_life(struct mp_lock *lock, uint64_t address)
{
    lock->partial |= !lock->initialised && mp_load(&mp_state->locks.overflowed);
    lock->users = (struct mp_users){0};
    mp_store(&lock->address, address);
    mp_store_release(&lock->retired, MP_LOCK_ALIVE);
    struct mp_lock *found = mp_index_lock(lock);
    if (found != lock)
        retire(lock);
    return found;
}

/* Asking the loader takes system calls, which a site that makes locks all the time must not. */
static mp_ref module_of(uint64_t address, mp_ref site)
{
    bool is_prolific = site && (is_churning(site) || mp_load(&locks_of(site)->count) >= CROWD ||
                                (mp_ref)mp_load(&locks_of(site)->dead));
    return mp_ref_of((is_prolific ? mp_known_module_at : mp_module_at)(address & ~MP_USER_LOCK));
}

static bool deserves_deep_site(const struct birth *birth)
{
    if (mp_is_sandboxed() || mp_listed_count(&mp_state->sites) >= MOST_SITES_FOR_DEEP_BIRTHS)
        return false;
    uint64_t births = mp_load(&mp_state->locks.deep_births);
    if (births >= FIRST_DEEP_BIRTHS &&
        mp_now() - mp_state->start_tick <
            (births - FIRST_DEEP_BIRTHS) * mp_rough_ticks_of_us(US_PER_DEEP_BIRTH))
        return false;
    /* Most short processes use some variable as a lock, which has a name of its own. */
    return birth->initialised || !mp_known_module_at(birth->address & ~MP_USER_LOCK);
}

static mp_ref site_of_birth(const struct birth *birth, uintptr_t caller)
{
    if (mp_state->depth >= DEPTH_OF_BIRTH || !deserves_deep_site(birth))
        return mp_deep_site_of_caller(caller);
    mp_fetch_add(&mp_state->locks.deep_births, 1);
    return mp_site_of_caller(caller, DEPTH_OF_BIRTH);
}

/* NULL if it would take a new record, and there are `most` already. */
static struct mp_lock *add(struct birth birth, uintptr_t caller, uint32_t most, bool may_evict)
{
    birth.site = site_of_birth(&birth, caller);
    struct mp_locks_of_site *family = locks_of(birth.site);
    bool has_room = mp_listed_count(&mp_state->locks.list) < most;
    if (may_evict && family && mp_load(&family->count) >= CROWD && !(mp_ref)mp_load(&family->dead))
        evict_one(family);
    if (!has_room && !(family && (mp_ref)mp_load(&family->dead)) && !mp_indexed_lock(birth.address))
        return NULL;
    birth.module = module_of(birth.address, birth.site);
    uint64_t shared = birth.module ? 0 : mp_identity_if_shared(birth.address, birth.kind);
    struct mp_lock *lock = take_over(&birth, shared);
    if (lock)
        lock->earlier += was_used(lock);
    else if (has_room)
        lock = new_record(&birth, shared);
    return lock ? begin_life(lock, birth.address) : NULL;
}

static enum mp_lock_kind kind_for(uint32_t probe)
{
    return mp_rules_of(probe)->is_omp ? MP_KIND_OMP : mp_function_of(probe)->lock_kind;
}

struct mp_lock *mp_find_lock_for(uintptr_t address, uint32_t probe)
{
    struct mp_lock *lock = mp_find_lock(address);
    if (!lock || address & MP_USER_LOCK || lock->kind == kind_for(probe))
        return lock;
    retire(lock);
    return NULL;
}

struct mp_lock *mp_lock_in_use(uintptr_t address, uint32_t probe, uintptr_t caller,
                               enum mp_lock_need need)
{
    struct mp_lock *lock = mp_find_lock_for(address, probe);
    if (lock)
        return lock;
    uint32_t count = mp_listed_count(&mp_state->locks.list);
    bool is_short =
        count >= MP_MOST_LOCKS ||
        (mp_thread_is_registered() && mp_self.thread->locks.cell_count >= MP_MOST_LOCK_ROWS);
    uint32_t most = need == MP_FOR_CONTENTION ? MOST_CONTENDED
                    : need == MP_FOR_USE      ? MP_MOST_LOCKS
                                              : 0;
    lock = add((struct birth){.address = address, .kind = kind_for(probe)}, caller, most,
               need == MP_FOR_CONTENTION && is_short);
    if (!lock && most)
        mp_pass_limit(MP_LIMIT_LOCKS);
    return lock;
}

struct mp_lock *mp_add_named_lock(uintptr_t key, uint32_t probe, const char *name, uint64_t shared)
{
    if (mp_listed_count(&mp_state->locks.list) >= MOST_CONTENDED) {
        mp_pass_limit(MP_LIMIT_LOCKS);
        return NULL;
    }
    mp_ref text = mp_store_text(name);
    struct mp_lock *lock =
        text ? new_record(&(struct birth){.address = key, .kind = kind_for(probe)}, shared) : NULL;
    if (!lock)
        return NULL;
    lock->name = text;
    return begin_life(lock, key);
}

static void retire_at(uintptr_t address)
{
    struct mp_lock *lock = mp_find_lock(address);
    if (lock)
        retire(lock);
}

void mp_lock_initialised(uintptr_t address, enum mp_lock_kind kind, uintptr_t caller)
{
    mp_lock_destroyed(address);
    if (!add((struct birth){.address = address, .kind = kind, .initialised = true}, caller,
             MP_MOST_INITIALISED, false))
        mp_pass_limit(MP_LIMIT_INITIALISED);
}

void mp_lock_destroyed(uintptr_t address)
{
    retire_at(address);
    retire_at(address | MP_USER_LOCK);
}

void mp_retire_locks_in(const struct mp_module *module)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_lock, lock, mp_state->locks.list)
        if (lock->module == mp_ref_of(module))
            retire(lock);
}
