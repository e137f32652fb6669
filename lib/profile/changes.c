#include "profile/changes.h"

#include "profile/parts.h"
#include "profile/recorded.h"
#include "profile/section.h"

/* Still odd after a `ctl` that was killed halfway. */
static void begin_change(struct mp_state *state)
{
    __atomic_store_n(&state->changes, (mp_load(&state->changes) + 1) | 1, __ATOMIC_SEQ_CST);
}

/* Sends the next call of every cell down the general path, at its entry and at its end. */
static void end_change(struct mp_view *view)
{
    struct mp_state *state = view->state;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    MP_EACH_LINKED (view, struct mp_thread, thread, state->threads) {
        MP_EACH_LINKED (view, struct mp_cell, cell, thread->cells) {
            mp_store(&cell->match, 0);
            mp_store(&cell->ceiling, 0);
            mp_store(&cell->quick_below, 0);
        }
    }
    __atomic_store_n(&state->changes, (mp_load(&state->changes) | 1) + 1, __ATOMIC_SEQ_CST);
}

bool mp_change_sample(struct mp_view view, uint32_t sample)
{
    struct mp_function *function;
    bool differs = view.state->sample != sample || view.state->changes % 2;
    for (uint32_t probe = 0; (function = mp_view_function(&view, probe)); probe++)
        differs |= function->sample != 0;
    if (!differs)
        return false;
    begin_change(view.state);
    mp_store(&view.state->sample, sample);
    for (uint32_t probe = 0; (function = mp_view_function(&view, probe)); probe++)
        mp_store(&function->sample, 0);
    mp_store(&view.state->has_sampled_function, 0);
    end_change(&view);
    return true;
}

bool mp_change_sample_of(struct mp_view view, const uint32_t *probes, size_t count, uint32_t sample)
{
    struct mp_function *function;
    bool changed = false, any_sampled = false;
    begin_change(view.state);
    /* First, in case this is killed halfway. */
    mp_store(&view.state->has_sampled_function, 1);
    for (size_t i = 0; i < count; i++)
        if ((function = mp_view_function(&view, probes[i])))
            changed |= mp_exchange(&function->sample, sample) != sample;
    for (uint32_t probe = 0; (function = mp_view_function(&view, probe)); probe++)
        any_sampled |= function->sample > 1;
    mp_store(&view.state->has_sampled_function, any_sampled);
    end_change(&view);
    return changed;
}

bool mp_change_slow(struct mp_view view, uint64_t threshold_ns)
{
    struct mp_state *state = view.state;
    if (state->slow.threshold_ns == threshold_ns)
        return false;
    begin_change(state);
    mp_store(&state->slow.threshold_ns, threshold_ns);
    if (mp_recorded_since_reset(state, mp_state_now(state)))
        mp_store(&state->slow.threshold_changed, 1);
    end_change(&view);
    return true;
}

void mp_steer_function(struct mp_function *function, enum mp_steered wish)
{
    /* Off from the start, so none of the time so far is its own. */
    if (function->off && !function->measured)
        mp_store(&function->measured, mp_recorded_word(0, 0, true));
    mp_store(&function->steered, wish);
    mp_store_release(&function->listed, 1);
}

static void set_switch(struct mp_state *state, struct mp_function *function, bool on)
{
    if (on == !function->off || (on && mp_load(&state->is_switched_off)))
        return;
    uint64_t age = mp_recorded_since_reset(state, mp_state_now(state));
    uint64_t measured = on && !function->measured ? 0 : mp_recorded_ticks(function->measured, age);
    mp_store(&function->measured, mp_recorded_word(measured, age, !on));
    __atomic_store_n(&function->off, !on, __ATOMIC_SEQ_CST);
    /* The process may have switched everything off in between. */
    if (__atomic_load_n(&state->is_switched_off, __ATOMIC_SEQ_CST))
        mp_store(&function->off, 1);
}

static bool is_users(const struct mp_function *function)
{
    return function->lock_kind == MP_KIND_USER;
}

/* The others are not `ctl`'s to switch: they could not be bound, or are not added yet. */
static bool may_switch(const struct mp_function *function, uint32_t probe)
{
    return function->listed || mp_has_wrapper(probe);
}

static void forget_stale_holds(struct mp_view *view, const bool follows_holds[2])
{
    uint8_t *stale = view->state->locks.has_stale_holds;
    for (size_t users = 0; users < 2; users++) {
        if (stale[users] && follows_holds[users]) {
            mp_locks_part.before_resume(view);
            mp_store(&stale[users], 0);
        }
    }
}

/* Releases go on before acquisitions, and off after them. */
void mp_settle_switches(struct mp_view *view)
{
    struct mp_state *state = view->state;
    struct mp_function *function;
    bool follows_holds[2] = {false, false};
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++)
        follows_holds[is_users(function)] |=
            mp_is_wanted(function) && mp_role_takes_lock(function->role);
    forget_stale_holds(view, follows_holds);
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++)
        if (may_switch(function, probe) && mp_gives_lock_up(function) &&
            (mp_is_wanted(function) || follows_holds[is_users(function)]))
            set_switch(state, function, true);
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++) {
        if (!function->steered || mp_gives_lock_up(function))
            continue;
        if (!function->off && mp_role_takes_lock(function->role) &&
            !follows_holds[is_users(function)])
            mp_store(&state->locks.has_stale_holds[is_users(function)], 1);
        set_switch(state, function, mp_is_wanted(function));
    }
    for (uint32_t probe = 0; (function = mp_view_function(view, probe)); probe++)
        if (may_switch(function, probe) && mp_gives_lock_up(function) && !mp_is_wanted(function) &&
            !follows_holds[is_users(function)])
            set_switch(state, function, false);
}

void mp_change_switches(struct mp_view view)
{
    begin_change(view.state);
    mp_settle_switches(&view);
    end_change(&view);
}

static void copy_steering(const struct mp_view *child, const struct mp_view *parent)
{
    struct mp_function *to;
    const struct mp_function *from;
    for (uint32_t probe = 0;
         (to = mp_view_function(child, probe)) && (from = mp_view_function(parent, probe));
         probe++) {
        to->measured = mp_recorded_afresh(mp_load(&from->measured));
        to->steered = mp_load(&from->steered);
        to->sample = mp_load(&from->sample);
        to->listed = mp_load(&from->listed);
        to->off = mp_load(&from->off);
    }
}

/* `ctl` changes the parent first, and may get to this child in the middle of the copy. */
void mp_inherit_changes(struct mp_view child, struct mp_view parent)
{
    uint32_t changes;
    do {
        changes = mp_load_acquire(&parent.state->changes);
        child.state->sample = mp_load(&parent.state->sample);
        child.state->has_sampled_function = mp_load(&parent.state->has_sampled_function);
        child.state->slow.threshold_ns = mp_load(&parent.state->slow.threshold_ns);
        if (changes)
            copy_steering(&child, &parent);
    } while (changes != __atomic_load_n(&parent.state->changes, __ATOMIC_SEQ_CST));
    /* Half a change may have been copied, with an acquisition on and its release off. */
    if (changes)
        mp_change_switches(child);
}
