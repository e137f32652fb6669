#include "blame/futex_locks.h"

#include "common/memory.h"
#include "symbols/shims.h"

#include <fnmatch.h>

/* A program's own lock is a layer or two deep, and its callers may have such names too. */
enum { MOST_OWN_LAYERS = 2 };

/* The first that any frame matches decides. */
static const struct {
    const char *function;
    enum mp_futex_use use;
} signs[] = {
    {"std::sys*_contended", MP_FUTEX_LOCK},
    {"<std::sys*_contended", MP_FUTEX_LOCK},
    {"absl::*Mutex::Await*", MP_FUTEX_IDLE},
    {"absl::*Mutex::*LockWhen*", MP_FUTEX_IDLE},
    {"absl::*Mutex::LockSlow*", MP_FUTEX_PARKING},
    {"absl::*Mutex::Trans", MP_FUTEX_PARKING},
    {"absl::*SpinLock::SlowLock", MP_FUTEX_LOCK},
    {"*parking_lot::raw_*lock*_slow", MP_FUTEX_PARKING},
    {"*parking_lot::raw_*wait_for_readers", MP_FUTEX_PARKING},
    {"folly::SharedMutex*", MP_FUTEX_LOCK},
    {"__cxa_guard_acquire", MP_FUTEX_LOCK},
    {"std::sys*[cC]ondvar*", MP_FUTEX_IDLE},
    {"std::*park*", MP_FUTEX_IDLE},
    {"absl::*CondVar::*", MP_FUTEX_IDLE},
};

static const char *const libraries[] = {
    "std::*",        "<std::*",  "core::*",       "<core::*",     "absl::*",
    "AbslInternal*", "folly::*", "*parking_lot*", "*lock_api::*", "__cxa_guard_*"};
static const char *const own_layers[] = {"futex",    "sys_futex", "*[fF]utex_w*", "*FutexW*",
                                         "*[lL]ock", "*_wake",    "*[aA]cquire",  "*[rR]elease"};

static const char *name_at(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                           const struct mp_dump_site *site, size_t index)
{
    const char *name =
        mp_symbolize_function(symbolizer, mp_frame_address(section, site->stack.items[index]));
    return name ? name : "";
}

enum mp_futex_use mp_futex_use_of(struct mp_symbolizer *symbolizer,
                                  const struct mp_section *section,
                                  const struct mp_dump_site *waiter)
{
    size_t first = MP_COUNT(signs);
    for (size_t i = 0; waiter && i < waiter->depth; i++) {
        const char *name = name_at(symbolizer, section, waiter, i);
        for (size_t sign = 0; sign < first; sign++)
            first = fnmatch(signs[sign].function, name, 0) ? first : sign;
    }
    return first < MP_COUNT(signs) ? signs[first].use : MP_FUTEX_UNKNOWN;
}

const struct mp_stack *mp_caller_of_futex_lock(struct mp_symbolizer *symbolizer,
                                               const struct mp_section *section,
                                               const struct mp_dump_site *site)
{
    if (!site)
        return mp_symbolize_site(symbolizer, section, NULL);
    size_t first = 0;
    for (size_t i = 0; i + 1 < site->depth; i++) {
        const char *name = name_at(symbolizer, section, site, i);
        if (mp_matches_any(name, libraries, MP_COUNT(libraries)))
            first = i + 1;
        else if (*name)
            break;
    }
    if (!first)
        while (first < MOST_OWN_LAYERS && first + 1 < site->depth &&
               mp_matches_any(name_at(symbolizer, section, site, first), own_layers,
                              MP_COUNT(own_layers)))
            first++;
    struct mp_dump_stack rest = {site->stack.items + first,
                                 MP_MIN(site->stack.count, site->depth - first)};
    return mp_symbolize_stack(symbolizer, section, &rest);
}
