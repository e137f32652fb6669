#include "runtime/settings.h"

#include "base/text.h"
#include "patterns/patterns.h"
#include "plans/cache.h"
#include "profile/state.h"
#include "runtime/storage.h"

enum { SHOWN = 40 };

struct mp_settings mp_settings;

/* The kernel allows one variable 128 KiB; pages that stay unused cost nothing. */
static char copies[160 * 1024];
static size_t copied;

struct reader {
    char *const *environment;
    void (*complain)(const char *message);
};

const char *mp_environment_value(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++) {
        const char *rest = mp_after(*environment, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void reject(const struct reader *reader, const char *name, const char *value,
                   const char *accepted)
{
    char message[256];
    mp_format(message, sizeof message, "%s='%.*s' is ignored: it takes %s", name, SHOWN, value,
              accepted);
    reader->complain(message);
}

/* A copy without surrounding blanks, or NULL if nothing is left. */
static const char *value_of(const struct reader *reader, const char *name)
{
    const char *value = mp_environment_value(reader->environment, name);
    while (value && is_blank(*value))
        value++;
    size_t length = value ? mp_length(value) : 0;
    while (length && is_blank(value[length - 1]))
        length--;
    if (length >= sizeof copies - copied) {
        reject(reader, name, value, "a shorter value: all settings together have 160 KiB");
        return NULL;
    }
    if (!length)
        return NULL;
    char *copy = copies + copied;
    mp_copy(copy, value, length);
    copy[length] = '\0';
    copied += length + 1;
    return copy;
}

static uint64_t read_count(const struct reader *reader, const char *name, uint64_t most,
                           const char *or_else)
{
    const char *value = value_of(reader, name);
    if (!value)
        return 1;
    uint64_t count;
    const char *end = mp_parse_number(value, 10, &count);
    if (end && !*end && count >= 1 && count <= most)
        return count;
    char accepted[64];
    mp_format(accepted, sizeof accepted, "a whole number from 1 to %lu%s", most, or_else);
    reject(reader, name, value, accepted);
    return 1;
}

static uint64_t read_sample(const struct reader *reader)
{
    const char *name = "MONITORPROF_SAMPLE", *value = value_of(reader, name);
    if (value && mp_equal_ignoring_case(value, "auto"))
        return MP_SAMPLE_AUTO;
    return read_count(reader, name, MP_MAX_SAMPLE, " or 'auto'");
}

/* Returns whether the value is `other`. */
static bool read_choice(const struct reader *reader, const char *name, const char *usual,
                        const char *other)
{
    const char *value = value_of(reader, name);
    if (!value || mp_equal_ignoring_case(value, usual))
        return false;
    if (mp_equal_ignoring_case(value, other))
        return true;
    char accepted[64];
    mp_format(accepted, sizeof accepted, "'%s' or '%s'", usual, other);
    reject(reader, name, value, accepted);
    return false;
}

static enum mp_heap_mode read_heap(const struct reader *reader)
{
    const char *value = value_of(reader, "MONITORPROF_HEAP");
    for (enum mp_heap_mode mode = MP_HEAP_OFF; value && mode <= MP_HEAP_EXACT; mode++)
        if (mp_equal_ignoring_case(value, mp_heap_mode_name(mode)))
            return mode;
    if (value)
        reject(reader, "MONITORPROF_HEAP", value, "'sampled', 'exact' or 'off'");
    return MP_HEAP_SAMPLED;
}

static uint64_t unit_in_ns(const char *unit)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1},           {"us", 1000},    {"\xc2\xb5s", 1000},
                 {"\xce\xbcs", 1000}, {"ms", 1000000}, {"s", 1000000000}};
    for (size_t i = 0; i < MP_COUNT(units); i++)
        if (mp_equal_ignoring_case(unit, units[i].name))
            return units[i].ns;
    return 0;
}

/* 0 if it is no duration. */
static uint64_t parse_duration(const char *text)
{
    uint64_t whole = 0, ns;
    const char *fraction = *text == '.' ? text : mp_parse_number(text, 10, &whole);
    if (!fraction)
        return 0;
    const char *unit = fraction + (*fraction == '.');
    while (*unit >= '0' && *unit <= '9')
        unit++;
    const char *digits_end = unit;
    while (is_blank(*unit))
        unit++;
    uint64_t scale = unit_in_ns(unit);
    if (!scale || whole > UINT32_MAX)
        return 0;
    for (ns = whole * scale; ++fraction < digits_end;) {
        scale /= 10;
        ns += (uint64_t)(*fraction - '0') * scale;
    }
    return MP_MAX(ns, 1U);
}

static uint64_t read_slow(const struct reader *reader)
{
    const char *value = value_of(reader, "MONITORPROF_SLOW");
    uint64_t ns = value ? parse_duration(value) : 0;
    if (value && !ns)
        reject(reader, "MONITORPROF_SLOW", value, "a time in ns, us, ms or s, such as 50us or 2ms");
    return ns;
}

static const char *read_functions(const struct reader *reader)
{
    const char *value = value_of(reader, "MONITORPROF_FUNCTIONS");
    char message[256];
    if (value && !mp_patterns_validate(value, message, sizeof message))
        reader->complain(message);
    return value ? value : MP_DEFAULT_PATTERNS;
}

static const char *read_output(const struct reader *reader)
{
    const char *value = value_of(reader, "MONITORPROF_OUTPUT");
    for (const char *at = value; at && (at = mp_find(at, "%")); at += 2) {
        if (at[1] && mp_find("phert%", (char[]){at[1], '\0'}))
            continue;
        reader->complain("MONITORPROF_OUTPUT has a % that is kept as it stands: it takes %p, %h, "
                         "%e, %r, %t and %%");
        break;
    }
    return value ? value : "monitorprof.txt";
}

static const char *read_cache_dir(const struct reader *reader)
{
    const char *value = value_of(reader, MP_CACHE_VARIABLE), *folder = mp_cache_parent(value);
    if (value && folder && folder != value)
        reject(reader, MP_CACHE_VARIABLE, value, "an absolute path, or 'off'");
    return folder;
}

static int read_rank(char *const *environment)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < MP_COUNT(names); i++) {
        const char *value = mp_environment_value(environment, names[i]);
        uint64_t rank;
        if (value && mp_parse_number(value, 10, &rank) && rank <= INT32_MAX)
            return (int)rank;
    }
    return -1;
}

static int read_perf_holder(char *const *environment)
{
    const char *value = mp_environment_value(environment, "MONITORPROF_PERF_HOLDER");
    uint64_t pid;
    const char *end = value ? mp_parse_number(value, 10, &pid) : NULL;
    return end && !*end && pid <= INT32_MAX ? (int)pid : 0;
}

void mp_read_settings(char *const *environment, void (*complain)(const char *message))
{
    const struct reader *reader = &(struct reader){environment, complain};
    struct mp_settings *settings = &mp_settings;
    mp_zero(settings, sizeof *settings);
    copied = 0;
    settings->output = read_output(reader);
    settings->state_dir = value_of(reader, "MONITORPROF_STATE_DIR");
    settings->cache_dir = read_cache_dir(reader);
    settings->functions = settings->functions_given = read_functions(reader);
    const char *events = value_of(reader, "MONITORPROF_EVENTS");
    settings->events = events ? events : "";
    settings->sample = read_sample(reader);
    settings->depth = read_count(reader, "MONITORPROF_DEPTH", MP_MAX_DEPTH, "");
    settings->slow_ns = read_slow(reader);
    settings->trace_all = read_choice(reader, "MONITORPROF_TRACE", "last", "all");
    settings->paused = read_choice(reader, "MONITORPROF_START", "running", "paused");
    settings->monotonic = read_choice(reader, "MONITORPROF_CLOCK", "auto", "monotonic");
    settings->lock_order = !read_choice(reader, "MONITORPROF_LOCK_ORDER", "on", "off");
    settings->heap = read_heap(reader);
    settings->perf_holder = read_perf_holder(environment);
    settings->rank = read_rank(environment);
}

bool mp_add_patterns(const char *patterns)
{
    static char *longer;
    const char *before = mp_settings.functions;
    /* The default would lapse with the first pattern that asks for something. */
    bool spells_default = mp_patterns_imply_default(before) && !mp_patterns_imply_default(patterns);
    const char *between = spells_default ? "," MP_DEFAULT_PATTERNS "," : *before ? "," : "";
    if (mp_length(before) + mp_length(between) + mp_length(patterns) >= sizeof copies ||
        !mp_map_once((void **)&longer, sizeof copies))
        return false;
    mp_format(longer, sizeof copies, "%s%s%s", before, between, patterns);
    mp_settings.functions = longer;
    return true;
}
