#include "blame/lock_names.h"

#include "base/text.h"
#include "blame/lock_origins.h"
#include "common/memory.h"

#include <inttypes.h>
#include <pthread.h>

const char *mp_lock_symbol(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                           const struct mp_dump_lock *lock)
{
    if (lock->name || !lock->module)
        return lock->name;
    struct mp_dump_frame place = {lock->module, lock->address - lock->module->bias};
    return mp_symbolize_data(symbolizer, mp_frame_address(section, place));
}

const char *mp_lock_noun(const char *kind)
{
    return !strcmp(kind, "user") ? "lock" : !strcmp(kind, "omp") ? "omp lock" : kind;
}

/* Compilers name the variable of a critical section after it. */
static char *name_by_symbol(const char *symbol)
{
    const char *section = mp_after(symbol, ".gomp_critical_user_");
    if (!section)
        return mp_strdup(symbol);
    int length = (int)strcspn(section, ".");
    return length ? mp_sprintf("omp critical(%.*s)", length, section) : mp_strdup("omp critical");
}

static char *name_by_origin(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                            const struct mp_dump_lock *lock)
{
    const char *kind = mp_lock_noun(lock->kind);
    if (!lock->site)
        return mp_sprintf("%s at 0x%" PRIx64, kind, lock->address);
    return mp_sprintf("%s %s in %s", kind, lock->initialised ? "initialised" : "first used",
                      mp_place_of_site(symbolizer, section, lock->site)->key);
}

char *mp_lock_name(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                   const struct mp_dump_lock *lock)
{
    const char *symbol = mp_lock_symbol(symbolizer, section, lock);
    return symbol ? name_by_symbol(symbol) : name_by_origin(symbolizer, section, lock);
}

bool mp_lock_goes_by_origin(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                            const struct mp_dump_lock *lock, bool as_family)
{
    return (as_family && lock->initialised && lock->site) ||
           !mp_lock_symbol(symbolizer, section, lock);
}

char *mp_lock_family(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                     const struct mp_dump_lock *lock)
{
    if (mp_lock_goes_by_origin(symbolizer, section, lock, true))
        return name_by_origin(symbolizer, section, lock);
    const char *symbol = mp_lock_symbol(symbolizer, section, lock);
    const char *offset = strstr(symbol, "+0x");
    return offset ? mp_sprintf("%.*s", (int)(offset - symbol), symbol) : name_by_symbol(symbol);
}

static const char *function_at(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                               const struct mp_dump_site *site)
{
    const char *name = NULL;
    if (site && site->stack.count)
        name = mp_symbolize_function(symbolizer, mp_frame_address(section, site->stack.items[0]));
    return name ? name : "";
}

/*
 * From 3.7 the GIL lies in _PyRuntime, which even a stripped interpreter exports. Its one other
 * condition variable, on which a thread awaits the handover, is waited on without a time limit.
 * Earlier versions and subinterpreters keep it elsewhere, and need a symbol table.
 */
bool mp_is_gil_wait(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                    const struct mp_dump_function *function, const struct mp_dump_lock *lock,
                    const struct mp_dump_site *site)
{
    if (!lock || (strcmp(function->name, "pthread_cond_timedwait") != 0 &&
                  strcmp(function->name, "pthread_cond_clockwait") != 0))
        return false;
    const char *symbol = mp_lock_symbol(symbolizer, section, lock);
    if (symbol)
        return !strncmp(symbol, "_PyRuntime+", strlen("_PyRuntime+")) ||
               !strcmp(symbol, "gil_cond");
    return !strcmp(function_at(symbolizer, section, site), "take_gil");
}

const struct mp_dump_lock *mp_gil_mutex(struct mp_symbolizer *symbolizer,
                                        const struct mp_section *section,
                                        const struct mp_dump_lock *condition)
{
    const struct mp_dump_lock *latest = NULL;
    for (const struct mp_dump_lock *lock = section->locks; lock; lock = lock->next) {
        if (lock->module != condition->module)
            continue;
        const char *symbol = mp_lock_symbol(symbolizer, section, lock);
        if (symbol && !strcmp(symbol, "gil_mutex"))
            return lock;
        if (lock->address == condition->address + sizeof(pthread_cond_t) &&
            (!latest || lock->id > latest->id))
            latest = lock;
    }
    return latest;
}

/* Redis and Valkey have one for each I/O thread. */
bool mp_parks_idlers(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                     const struct mp_dump_lock *lock)
{
    const char *symbol = mp_lock_symbol(symbolizer, section, lock);
    const char *rest = symbol ? mp_after(symbol, "io_threads_mutex") : NULL;
    return rest && (!*rest || *rest == '+');
}

bool mp_changes_holds(enum mp_role role, const char *name)
{
    if (role == MP_ROLE_WAIT)
        return mp_after(name, "pthread_cond_") || mp_after(name, "cnd_");
    return role == MP_ROLE_UNLOCK || mp_role_takes_lock(role);
}
