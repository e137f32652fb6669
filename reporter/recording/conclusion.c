#include "recording/conclusion.h"

#include "blame/views.h"
#include "cli/messages.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "report/report.h"

#include <unistd.h>

struct gathering {
    uint64_t since_ns, pid;
    uint64_t run; /* 0: any */
    struct mp_profile *profile;
    struct mp_copies *copies;
    struct mp_findings *findings; /* NULL without a report */
};

static void find_run(void *context, const struct mp_section *section)
{
    struct gathering *gathering = context;
    if (section->clock.started_ns >= gathering->since_ns && section->pid == gathering->pid &&
        section->parent == (uint64_t)getpid())
        gathering->run = section->run;
}

static void gather(void *context, const struct mp_section *section)
{
    struct gathering *gathering = context;
    /* If measure.so never got in, the dump is an earlier run's. */
    if (section->clock.started_ns < gathering->since_ns ||
        (gathering->run && section->run != gathering->run))
        return;
    mp_profile_add(gathering->profile, section);
    mp_copies_add(gathering->copies, section);
    if (gathering->findings)
        mp_findings_add(gathering->findings, section);
}

/* Returns false after a message. */
static bool read_dumps(const mp_strings *dumps, mp_section_visitor *visit,
                       struct gathering *gathering, bool warn)
{
    struct mp_inputs inputs = {.paths = dumps->items,
                               .count = dumps->count,
                               .visit = visit,
                               .context = gathering,
                               .lenient = true};
    bool read = !mp_inputs_read(&inputs);
    MP_EACH (warning, inputs.warnings)
        if (warn)
            mp_warn("%s", *warning);
    if (!read)
        mp_message("%s", inputs.error);
    mp_inputs_release(&inputs);
    return read;
}

bool mp_conclude(const struct mp_conclusion *conclusion)
{
    const mp_strings *dumps = conclusion->dumps;
    struct gathering gathering = {.since_ns = conclusion->since_ns, .pid = conclusion->child};
    FILE *out = conclusion->out;
    /* Placeholders also match the dumps of other runs that went on meanwhile. */
    if (dumps->count > 1 && !read_dumps(dumps, find_run, &gathering, false))
        return true;
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(conclusion->sysroot);
    gathering.profile = mp_profile_new(
        &(struct mp_profile_options){.symbolizer = symbolizer, .with_allocators = out != NULL});
    gathering.copies = mp_copies_new();
    if (out)
        gathering.findings = mp_findings_new(symbolizer, dumps->items, dumps->count);
    bool read = read_dumps(dumps, gather, &gathering, out);
    mp_settle_names(gathering.profile, gathering.copies);
    mp_copies_free(gathering.copies);
    mp_profile_finish(gathering.profile);
    bool is_empty = read && !gathering.profile->processes.count;
    if (read && !is_empty && out) {
        mp_findings_finish(gathering.findings, gathering.profile);
        gathering.profile->barriers = gathering.findings->barriers;
        if (out == stderr)
            fputc('\n', out);
        mp_report_text(out, gathering.profile, &(struct mp_report_options){0});
        mp_findings_text(out, gathering.findings);
    }
    if (gathering.findings)
        mp_findings_free(gathering.findings);
    mp_profile_free(gathering.profile);
    mp_symbolizer_free(symbolizer);
    return !is_empty;
}
