#include "diff/inversions.h"

enum fate { NEW, GONE, KEPT, UNDECIDED, FATES };

typedef MP_VECTOR(const struct mp_lock_cycle *) cycles;

static const struct mp_lock_cycle *counterpart(const struct mp_inversions *side,
                                               const struct mp_lock_cycle *cycle)
{
    const struct mp_lock_cycle *found = NULL;
    MP_EACH_CYCLE (other, side)
        if (!strcmp(other->lasting_identity, cycle->lasting_identity) && (!found || found->doubt))
            found = other;
    return found;
}

/* `missing` is the fate of one that the other side is sure not to have. */
static void sort_side(cycles by_fate[FATES], const struct mp_inversions *side,
                      const struct mp_inversions *other, enum fate missing)
{
    bool is_whole = other->checked && !other->unchecked && !other->is_partial;
    MP_EACH_CYCLE (cycle, side) {
        if (cycle->doubt)
            continue;
        const struct mp_lock_cycle *match = counterpart(other, cycle);
        if (!match || match->doubt)
            *MP_PUSH(by_fate[!match && is_whole ? missing : UNDECIDED]) = cycle;
        else if (missing == NEW)
            *MP_PUSH(by_fate[KEPT]) = cycle;
    }
}

static void sort_by_fate(cycles by_fate[FATES], const struct mp_diff *diff)
{
    sort_side(by_fate, &diff->after->inversions, &diff->before->inversions, NEW);
    sort_side(by_fate, &diff->before->inversions, &diff->after->inversions, GONE);
}

void mp_diff_inversions_print(struct mp_prose prose, const struct mp_diff *diff)
{
    static const char *const labels[FATES] = {
        "NEW inversion", "Inversion gone", "Inversion on both sides",
        "Inversion on one side, while the other is uncertain or was not fully checked"};
    cycles by_fate[FATES] = {0};
    sort_by_fate(by_fate, diff);
    size_t printed = 0;
    for (size_t fate = 0; fate < FATES; fate++) {
        MP_EACH (cycle, by_fate[fate]) {
            if (!printed++)
                mp_prose_heading(prose, "Lock order");
            char *sentence = mp_cycle_sentence(*cycle);
            mp_prose_sentence(prose, "%s: %s.", labels[fate], sentence);
            free(sentence);
        }
        free(by_fate[fate].items);
    }
}

void mp_diff_inversions_json(json_object *document, const struct mp_diff *diff)
{
    static const char *const keys[FATES] = {"new", "gone", "kept", "undecided"};
    cycles by_fate[FATES] = {0};
    sort_by_fate(by_fate, diff);
    json_object *object = mp_json_object(document, "lock_order");
    mp_json_bool(object, "checked_before", diff->before->inversions.checked);
    mp_json_bool(object, "checked_after", diff->after->inversions.checked);
    for (size_t fate = 0; fate < FATES; fate++) {
        json_object *list = mp_json_array(object, keys[fate]);
        MP_EACH (cycle, by_fate[fate])
            mp_cycle_json(list, *cycle);
        free(by_fate[fate].items);
    }
}
