#include "model/coverage.h"

#include "common/units.h"
#include "model/builder.h"
#include "model/namesakes.h"

#include <math.h>

enum { NAMES_LISTED = 5, MOST_SENTENCES = 6 };

void mp_add_coverage(struct mp_measured *function, const struct mp_section *section,
                     const struct mp_dump_function *from)
{
    double ended_ns = section->offset_ns + mp_section_ns(section, (double)section->clock.elapsed);
    function->gone_ns =
        section->end == MP_END_RUNNING ? INFINITY : fmax(function->gone_ns, ended_ns);
    if (!from->steered)
        return;
    double unmeasured_ns = mp_section_ns(section, (double)from->unmeasured);
    double recorded_ns = mp_section_ns(section, (double)section->clock.recorded);
    function->stats.steered = true;
    function->stats.unmeasured_ns = fmax(function->stats.unmeasured_ns, unmeasured_ns);
    function->measured_ns = fmax(function->measured_ns, recorded_ns - unmeasured_ns);
}

/* As ever, wrapped functions show only if called. Dumps have these just for their time. */
static bool is_worth_showing(const void *unused, const struct mp_measured *function)
{
    (void)unused;
    return !function->stats.steered || mp_stats_calls(&function->stats) ||
           (function->binding != MP_BINDING_PRELOAD &&
            (function->measured_ns > 0 || !mp_is_partly_measured(function)));
}

void mp_finish_coverage(struct mp_profile *profile)
{
    MP_EACH (each, profile->functions)
        profile->steered |= (*each)->stats.steered;
    mp_profile_filter(profile, is_worth_showing, NULL);
    MP_EACH (each, profile->functions) {
        struct mp_measured *function = *each;
        /* Programs that were executed after `ctl add` went on without it. */
        if (function->stats.steered)
            function->stats.unmeasured_ns += fmax(profile->elapsed_ns - function->gone_ns, 0);
        /* `ctl` switches all processes at once, so the one that missed most saw every gap. */
        function->measured_ns =
            mp_is_partly_measured(function)
                ? fmax(function->measured_ns, profile->recorded_ns - function->stats.unmeasured_ns)
                : profile->recorded_ns;
        if (profile->partial && !(profile->recorded_ns > 0))
            function->stats.coverage = MP_NONE_RECORDED;
        else if (mp_is_partly_measured(function))
            function->stats.coverage = MP_PART_MEASURED;
        else if (profile->partial)
            function->stats.coverage = MP_PART_RECORDED;
    }
}

/* Functions whose time reads the same. */
struct group {
    struct mp_shown time;
    char *names;
    size_t count;
};

static char *sentence_of(const struct group *group, const struct mp_profile *profile)
{
    char *text = mp_sprintf("Measured for only %s of the %s recorded: %s", group->time.text,
                            mp_show_ns(profile->recorded_ns).text, group->names);
    if (group->count > NAMES_LISTED)
        mp_append(&text, " and %s more", mp_show_count(group->count - NAMES_LISTED).text);
    mp_append(&text, ".");
    return text;
}

mp_strings mp_coverage_sentences(const struct mp_profile *profile)
{
    struct group groups[MOST_SENTENCES] = {0};
    size_t count = 0, others = 0;
    MP_EACH (function, profile->functions) {
        if (!mp_is_partly_measured(*function))
            continue;
        struct mp_shown time = mp_show_ns((*function)->measured_ns);
        size_t at = 0;
        while (at < count && strcmp(groups[at].time.text, time.text) != 0)
            at++;
        others += at == MOST_SENTENCES;
        if (at == MOST_SENTENCES)
            continue;
        count += at == count;
        groups[at].time = time;
        if (groups[at].count++ >= NAMES_LISTED)
            continue;
        char *label = mp_function_label(*function);
        mp_append(&groups[at].names, "%s%s", groups[at].names ? ", " : "", label);
        free(label);
    }
    mp_strings sentences = {0};
    for (size_t i = 0; i < count; i++) {
        *MP_PUSH(sentences) = sentence_of(&groups[i], profile);
        free(groups[i].names);
    }
    if (others)
        *MP_PUSH(sentences) =
            mp_sprintf("%s more were measured for only a part; JSON has each one's measured_ns.",
                       mp_show_count(others).text);
    return sentences;
}
