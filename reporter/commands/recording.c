#include "commands/recording.h"

#include "base/text.h"
#include "blame/views.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "model/filter.h"
#include "model/inputs.h"
#include "model/namesakes.h"
#include "report/report.h"

#include <unistd.h>

static char **find_variable(const struct mp_recording *recording, const char *name)
{
    MP_EACH (variable, recording->variables) {
        const char *rest = *variable ? mp_after(*variable + strlen("MONITORPROF_"), name) : NULL;
        if (rest && *rest == '=')
            return variable;
    }
    return NULL;
}

static void set(struct mp_recording *recording, const char *name, const char *value)
{
    char **variable = find_variable(recording, name);
    variable = variable ? variable : MP_PUSH(recording->variables);
    free(*variable);
    *variable = mp_sprintf("MONITORPROF_%s=%s", name, value);
}

const char *mp_recording_setting(const struct mp_recording *recording, const char *name)
{
    char **variable = find_variable(recording, name), *whole = mp_sprintf("MONITORPROF_%s", name);
    const char *value = variable ? strchr(*variable, '=') + 1 : getenv(whole);
    free(whole);
    return value;
}

const char *mp_recording_output(const struct mp_recording *recording)
{
    const char *output = recording->output ? recording->output : getenv("MONITORPROF_OUTPUT");
    return output && *output ? output : "monitorprof.txt";
}

void mp_take_recording_option(void *context, int key, char *value)
{
    struct mp_recording *recording = context;
    switch (key) {
    case 'f':
        mp_check_patterns("--functions", value);
        set(recording, "FUNCTIONS", value);
        break;
    case 'e':
        set(recording, "EVENTS", value);
        break;
    case 'o':
        recording->output = value;
        break;
    case MP_OPTION_SAMPLE:
        mp_option_number("--sample", value, 1, UINT32_MAX);
        set(recording, "SAMPLE", value);
        break;
    case MP_OPTION_SLOW:
        mp_option_duration("--slow", value, 0);
        set(recording, "SLOW", value);
        break;
    case MP_OPTION_DEPTH:
        mp_option_number("--depth", value, 1, UINT32_MAX);
        set(recording, "DEPTH", value);
        break;
    case MP_OPTION_TRACE:
        set(recording, "TRACE", "all");
        break;
    case MP_OPTION_PAUSED:
        set(recording, "START", "paused");
        break;
    default:
        recording->quiet = true;
    }
}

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
    gathering.profile = mp_profile_new(NULL);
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
