#include "steer/candidates.h"

#include "elf/spellings.h"
#include "model/filter.h"

bool mp_candidate_at(const struct mp_view *view, uint32_t probe, struct mp_candidate *candidate)
{
    struct mp_function *function = mp_view_function(view, probe);
    if (function)
        *candidate = (struct mp_candidate){
            function, probe,
            mp_has_wrapper(probe) ? mp_catalog[probe].name : mp_view_text(view, function->name),
            mp_view_text(view, function->object)};
    return function;
}

bool mp_candidate_matches(const struct mp_candidate *candidate, const struct mp_pattern *pattern)
{
    if (mp_has_wrapper(candidate->probe))
        return mp_pattern_matches_catalog(pattern, candidate->probe,
                                          *candidate->object ? candidate->object : NULL);
    return (candidate->function->listed || candidate->function->is_added) &&
           mp_pattern_covers(pattern, candidate->name, candidate->object);
}
