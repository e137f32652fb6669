#include "cli/options.h"

#include "base/compiler.h"
#include "base/text.h"
#include "cli/messages.h"
#include "common/memory.h"
#include "common/status.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/stat.h>

struct parse {
    const struct mp_usage *usage;
    void *settings;
    struct mp_operands operands;
};

static bool is_ours(const struct argp_option *option, int key)
{
    for (; option && (option->name || option->key || option->doc); option++)
        if (option->key == key)
            return true;
    return false;
}

static error_t take(int key, char *value, struct argp_state *state)
{
    struct parse *parse = state->input;
    const struct mp_usage *usage = parse->usage;
    if (key == ARGP_KEY_ARGS) {
        parse->operands.items = state->argv + state->next;
        parse->operands.count = state->argc - state->next;
    } else if (key == ARGP_KEY_END) {
        if (parse->operands.count < (size_t)usage->least)
            argp_error(state, "expected %s", usage->operands);
        if (usage->most >= 0 && parse->operands.count > (size_t)usage->most)
            argp_error(state, "too many arguments");
    } else if (key != ARGP_KEY_ARG && is_ours(usage->options, key)) {
        usage->take(parse->settings, key, value);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

struct mp_operands mp_parse_options(const struct mp_usage *usage, int argc, char **argv,
                                    void *settings)
{
    char *command = argv[0];
    char *doc = mp_sprintf("%s\vExamples:\n%s", usage->summary, usage->examples);
    struct argp argp = {
        .options = usage->options, .parser = take, .args_doc = usage->operands, .doc = doc};
    struct parse parse = {usage, settings, {argv + argc, 0}};

    /* argp keeps the name for later messages. */
    static char name[64];
    snprintf(name, sizeof name, "monitorprof %s", command);
    argv[0] = name;
    argp_err_exit_status = MP_EXIT_BAD_INPUT;
    if (argp_parse(&argp, argc, argv, usage->command ? ARGP_IN_ORDER : 0, NULL, &parse))
        mp_out_of_memory();
    argv[0] = command;
    free(doc);
    return parse.operands;
}

void mp_take_text(void *settings, int key, char *value)
{
    (void)key;
    *(char **)settings = value;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_word(const char *text, const char *word, size_t length)
{
    text = skip_blanks(text);
    return !strncasecmp(text, word, length) && !*skip_blanks(text + length);
}

int mp_option_choice(const char *option, const char *value, const char *choices)
{
    const char *choice = choices;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (is_word(value, choice, length))
            return position;
        choice += length + (choice[length] == '|');
    }
    mp_die("%s takes %s, not '%s'", option, choices, value);
}

const char *mp_option_folder(const char *option, const char *value)
{
    struct stat status;
    int error = !value ? 0 : stat(value, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (error)
        mp_die("%s: %s: %s", option, value, strerror(error));
    return value;
}

uint64_t mp_option_number(const char *option, const char *value, uint64_t least, uint64_t most)
{
    uint64_t number;
    const char *end = mp_parse_number(skip_blanks(value), 10, &number);
    if (!end || *skip_blanks(end) || number < least || number > most)
        mp_die("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least,
               most, value);
    return number;
}

bool mp_read_duration(const char *text, double bare_unit_ns, double *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},  {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"min", 60e9},    {"h", 3600e9},    {"d", 86400e9}};
    text = skip_blanks(text);
    char *end;
    double number = strtod(text, &end);
    if (end == text || !(isdigit((unsigned char)*text) || *text == '.'))
        return false;
    double unit = *skip_blanks(end) ? 0 : number == 0 ? 1 : bare_unit_ns;
    for (size_t i = 0; i < MP_COUNT(units); i++)
        if (is_word(end, units[i].name, strlen(units[i].name)))
            unit = units[i].ns;
    *ns = number * unit;
    return unit > 0 && isfinite(*ns);
}

double mp_option_duration(const char *option, const char *value, double bare_unit_ns)
{
    double ns;
    if (!mp_read_duration(value, bare_unit_ns, &ns))
        mp_die("%s takes a time such as 50us, 200ms, 1.5s or 2m, not '%s'", option, value);
    return ns;
}
