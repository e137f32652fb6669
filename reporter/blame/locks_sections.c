/* What a section says of its locks as a whole: how they were measured, and what was left out. */
#include "base/compiler.h"
#include "blame/limit_notes.h"
#include "blame/lock_survey.h"
#include "blame/missing_sets.h"
#include "patterns/patterns.h"

static void add_passed_over(struct mp_locks *locks, const struct mp_dump_function *function)
{
    if (!mp_role_takes_lock(function->role))
        return;
    /* One that waits is timed if it finds its lock taken, so the others got theirs. */
    bool waits = mp_role_waits_for_lock(function->role);
    locks->acquisitions_estimated |= !waits && function->skipped;
    for (const struct mp_dump_sampling *each = function->samplings; each; each = each->next) {
        uint64_t unplaced = each->sampled ? 0 : each->unkeyed;
        locks->unplaced += unplaced;
        locks->acquisitions += waits ? (double)unplaced : 0;
    }
}

static bool leaves_locks_out(const struct mp_section *section)
{
    const char *cursor = section->settings.functions;
    bool included = mp_patterns_imply_default(cursor);
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);)
        if (pattern.set == &mp_sets[MP_SET_LOCK])
            included = !pattern.excludes;
    return !included;
}

static void note_selection(struct mp_locks *locks, const struct mp_section *section)
{
    bool steered = false;
    for (const struct mp_dump_function *each = section->functions; each; each = each->next) {
        if (!mp_role_has_lock(each->role))
            continue;
        steered |= each->steered;
        locks->partly_measured |= each->unmeasured > 0;
    }
    locks->locks_left_out |= !steered && leaves_locks_out(section);
    locks->locks_added |= steered && leaves_locks_out(section);
}

void mp_locks_add(void *context, const struct mp_section *section)
{
    struct mp_locks *locks = context;
    if (section->end == MP_END_LOST)
        return;
    locks->processes += 1 + section->earlier;
    mp_rates_add(&locks->rates, section->lock_rates);
    locks->depth = MP_MAX(locks->depth, section->settings.depth);
    note_selection(locks, section);
    locks->partly_recorded |= mp_section_is_partial(section);
    mp_recorded_add(&locks->spans, section);
    mp_gather_limit_notes(&locks->notes, section, "locks");
    mp_inversions_add(&locks->inversions, locks->symbolizer, section);
    for (const struct mp_dump_function *each = section->functions; each; each = each->next)
        add_passed_over(locks, each);

    mp_look_for_missing_sets(&locks->missing_sets, section);
    mp_glibc_waits_add(&locks->glibc, section);
    mp_gather_locks(locks, section);
}
