#include "export/hold_spans.h"

#include "base/compiler.h"

#include <utlist.h>

/* A lock that a thread has taken, or tried to. Of a recursive one's holds, the outermost counts. */
struct hold {
    struct mp_hold_span span;
    size_t depth; /* acquisitions that are sure to have succeeded */
    /* A trace has no return values, so only an unlock proves that a try or a timed lock did. */
    bool tried;
    struct hold *prev, *next;
    UT_hash_handle hh;
};

struct mp_holder {
    struct {
        uint64_t image, tid;
    } key;
    struct hold *holds; /* by address */
    struct hold *sure;  /* a list of those with a depth */
    uint64_t resumed;   /* when its last condition wait ended */
    UT_hash_handle hh;
};

static struct mp_holder *holder_of(struct mp_hold_spans *spans, const struct mp_trace_call *call)
{
    struct mp_holder *holder, wanted = {.key = {call->image, call->tid}};
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding */
    HASH_FIND(hh, spans->holders, &wanted.key, sizeof wanted.key, holder);
    if (!holder) {
        holder = mp_allocate(1, sizeof *holder);
        *holder = wanted;
        HASH_ADD(hh, spans->holders, key, sizeof holder->key, holder);
    }
    return holder;
}

static struct hold *find_hold(const struct mp_holder *holder, uint64_t address)
{
    struct hold *hold;
    HASH_FIND(hh, holder->holds, &address, sizeof address, hold);
    return hold;
}

static void take(struct mp_holder *holder, const struct mp_logged_call *logged)
{
    const struct mp_trace_call *call = logged->call;
    const struct mp_measured *function = logged->function->function;
    const struct mp_log_lock *lock;
    HASH_FIND(hh, logged->image->locks, &call->argument, sizeof call->argument, lock);
    if (lock && lock->holds_unseen)
        return;
    struct hold *hold = find_hold(holder, call->argument);
    if (!hold) {
        hold = mp_allocate(1, sizeof *hold);
        hold->span.address = call->argument;
        HASH_ADD(hh, holder->holds, span.address, sizeof hold->span.address, hold);
    }
    if (!hold->depth)
        hold->span = (struct mp_hold_span){.image = logged->image,
                                           .tid = call->tid,
                                           .address = call->argument,
                                           .start = call->start + call->duration,
                                           .site = logged->site,
                                           .shared = mp_role_is_reader(function->role)};
    hold->tried = !mp_role_waits_for_lock(function->role) || strstr(function->name, "_timed") ||
                  strstr(function->name, "_clock");
    if (!hold->tried && hold->depth++ == 0)
        DL_APPEND(holder->sure, hold);
}

static void end_span(const struct mp_hold_spans *spans, const struct mp_holder *holder,
                     struct mp_hold_span span, uint64_t end)
{
    span.start = MP_MAX(span.start, holder->resumed);
    span.end = end;
    if (end >= span.start)
        spans->visit(spans->context, &span);
}

static void release(const struct mp_hold_spans *spans, struct mp_holder *holder,
                    const struct mp_trace_call *call)
{
    struct hold *hold = find_hold(holder, call->argument);
    if (!hold)
        return;
    if (!hold->tried && --hold->depth == 0)
        DL_DELETE(holder->sure, hold);
    hold->tried = false;
    if (hold->depth)
        return;
    end_span(spans, holder, hold->span, call->start);
    HASH_DEL(holder->holds, hold);
    free(hold);
}

/* The trace does not say which mutex a condition wait lets go of, so none is shown as held. */
static void pause_holds(const struct mp_hold_spans *spans, struct mp_holder *holder,
                        const struct mp_trace_call *wait)
{
    for (const struct hold *hold = holder->sure; hold; hold = hold->next)
        end_span(spans, holder, hold->span, wait->start);
    holder->resumed = wait->start + wait->duration;
}

void mp_hold_spans_add(struct mp_hold_spans *spans, const struct mp_logged_call *logged)
{
    const struct mp_measured *function = logged->function->function;
    if (!logged->image->shows_holds || !logged->function->changes_holds)
        return;
    struct mp_holder *holder = holder_of(spans, logged->call);
    if (mp_role_takes_lock(function->role))
        take(holder, logged);
    else if (function->role == MP_ROLE_UNLOCK)
        release(spans, holder, logged->call);
    else
        pause_holds(spans, holder, logged->call);
}

void mp_hold_spans_release(struct mp_hold_spans *spans)
{
    for (struct mp_holder *holder = spans->holders; holder; holder = holder->hh.next)
        MP_FREE_TABLE(holder->holds);
    MP_FREE_TABLE(spans->holders);
}
