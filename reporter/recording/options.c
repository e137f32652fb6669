#include "recording/options.h"

#include "base/text.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "model/filter.h"
#include "profile/sampling.h"

#include <strings.h>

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

uint32_t mp_option_sample(const char *option, const char *value)
{
    static const char blanks[] = " \t\r\n";
    const char *word = value + strspn(value, blanks), *end = word + strcspn(word, blanks);
    uint64_t rate = 0;
    if (!end[strspn(end, blanks)]) {
        if (end - word == (long)strlen("auto") && !strncasecmp(word, "auto", end - word))
            return MP_SAMPLE_AUTO;
        if (mp_parse_number(word, 10, &rate) == end && rate >= 1 && rate <= MP_MAX_SAMPLE)
            return rate;
    }
    mp_die("%s takes a whole number from 1 to %d or 'auto', not '%s'", option, MP_MAX_SAMPLE,
           value);
}

void mp_take_recording_option(void *context, int key, char *value)
{
    struct mp_recording *recording = context;
    switch (key) {
    case 'f':
        set(recording, "FUNCTIONS", mp_check_patterns("--functions", value));
        break;
    case 'e':
        set(recording, "EVENTS", value);
        break;
    case 'o':
        recording->output = value;
        break;
    case MP_OPTION_SAMPLE:
        mp_option_sample("--sample", value);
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
    case MP_OPTION_LOCK_ORDER:
        mp_option_choice("--lock-order", value, "on|off");
        set(recording, "LOCK_ORDER", value);
        break;
    case MP_OPTION_HEAP:
        mp_option_choice("--heap", value, "sampled|exact|off");
        set(recording, "HEAP", value);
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
