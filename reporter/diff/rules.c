#include "diff/rules.h"

#include "cli/options.h"
#include "common/units.h"
#include "model/filter.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

/* A rule has held only if the chance that it is really broken is below this. */
#define MOST_DOUBT 0.05

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static bool read_measure(const char *word, enum mp_measure *measure)
{
    for (*measure = 0; *measure < MP_MEASURE_COUNT; ++*measure)
        if (!strcasecmp(word, mp_measure_name(*measure)) ||
            !strcasecmp(word, mp_measure_field(*measure)))
            return true;
    *measure = MP_P999;
    return !strcasecmp(word, "p999");
}

static const char *read_limit(struct mp_gate_rule *rule, char *text)
{
    text += *text == (rule->on_fall ? '-' : '+');
    char *end;
    rule->limit = strtod(text, &end);
    bool is_number = end != text && isfinite(rule->limit) && !signbit(rule->limit);
    rule->relative = !strcmp(trim(end), "%");
    if (rule->relative)
        rule->limit /= 100;
    if (rule->measure == MP_CALLS)
        return is_number && (rule->relative || !*end)
                   ? NULL
                   : "the limit is a percentage or a number of calls, such as 10% or 0";
    return is_number && (rule->relative || mp_read_duration(text, 0, &rule->limit))
               ? NULL
               : "the limit is a percentage or a time, such as 10% or 2us";
}

/* From the right, since a C++ name may hold any of the separators. Cuts up the text. */
static const char *read_rule(struct mp_gate_rule *rule, char *text)
{
    char *sign = text + strlen(text);
    while (sign > text && *sign != '>' && *sign != '<')
        sign--;
    if (sign == text)
        return "a rule is FUNCTION:FIGURE>LIMIT, such as 'malloc:p99>10%'; quote it for the shell";
    rule->on_fall = *sign == '<';
    *sign = '\0';
    char *colon = strrchr(text, ':');
    if (!read_measure(trim(colon ? colon + 1 : text), &rule->measure))
        return "the figure is one of " MP_RULE_FIGURES;
    const char *problem = read_limit(rule, trim(sign + 1));
    if (problem)
        return problem;
    if (colon)
        *colon = '\0';
    rule->function = mp_strdup(colon ? trim(text) : "*");
    return NULL;
}

const char *mp_rules_parse(mp_rules *rules, const char *text)
{
    static const char separators[] = ", \t\r\n";
    /* A comma ends a rule only if what stands before it is one. */
    for (const char *end = text += strspn(text, separators);; end++) {
        end += strcspn(end, ",");
        char *whole = mp_sprintf("%.*s", (int)(end - text), text), *scratch = mp_strdup(whole);
        struct mp_gate_rule rule = {0};
        const char *problem = read_rule(&rule, scratch);
        if (!problem) {
            rule.text = mp_strdup(trim(whole));
            *MP_PUSH(*rules) = rule;
            text = end += strspn(end, separators);
        }
        free(whole);
        free(scratch);
        if (!*end)
            return problem;
    }
}

void mp_rules_free(mp_rules *rules)
{
    MP_EACH (rule, *rules) {
        free(rule->text);
        free(rule->function);
    }
    free(rules->items);
}

static bool covers(const struct mp_gate_rule *rule, const struct mp_diff_row *row)
{
    const struct mp_series *series = row->series;
    struct mp_measured names = {.name = series->name, .object = series->object};
    return !isnan(row->figures[MP_CALLS].change.relative) &&
           mp_patterns_choose(rule->function, &names);
}

static bool passes_limit(const struct mp_gate_rule *rule, const struct mp_change *change)
{
    double moved = rule->relative ? change->relative : change->after - change->before;
    return (rule->on_fall ? -moved : moved) > rule->limit;
}

/* A few disturbed calls swing the mean and the tail. The median shows whether all calls moved. */
static bool median_confirms(const struct mp_gate_rule *rule, const struct mp_diff_row *row)
{
    const struct mp_figure *median = &row->figures[MP_P50];
    return rule->measure != MP_CALLS && median->real && passes_limit(rule, &median->change);
}

static bool noise_may_hide_it(const struct mp_gate_rule *rule, const struct mp_change *change)
{
    double limit = rule->relative ? rule->limit : rule->limit / change->before;
    return mp_chance_past(change, rule->on_fall ? -limit : limit, rule->on_fall) > MOST_DOUBT;
}

static struct mp_check check(const struct mp_gate_rule *rule, struct mp_diff_row *row, double level)
{
    struct mp_figure *figure = &row->figures[rule->measure];
    const struct mp_change *change = &figure->change;
    struct mp_check result = {.rule = rule->text, .series = row->series, .outcome = MP_BROKEN};
    const char *remark = "";
    if (isnan(change->relative)) {
        result.outcome = MP_NO_VALUE;
        remark = ", so there is nothing to compare";
    } else if (!passes_limit(rule, change)) {
        result.outcome = noise_may_hide_it(rule, change) ? MP_UNDECIDED : MP_HELD;
        if (result.outcome == MP_UNDECIDED)
            remark = ", but the noise could hide a change past the limit; more runs would tell";
    } else if (isnan(change->chance)) {
        remark = "; the noise is unknown";
    } else if (change->chance < level) {
        figure->real = true;
    } else if (median_confirms(rule, row)) {
        remark = "; that is noisy, but p50 passed the limit too, by more than its noise";
    } else {
        result.outcome = MP_UNDECIDED;
        remark = ", but that is within the noise; more runs would tell";
    }
    struct mp_marks marks = row->marks[rule->measure];
    result.text = mp_sprintf("%s of %s went from %s%s to %s%s (%s)%s",
                             mp_measure_name(rule->measure), row->series->readable, marks.before,
                             mp_show_measure(rule->measure, change->before).text, marks.after,
                             mp_show_measure(rule->measure, change->after).text,
                             mp_show_change(change->relative).text, remark);
    return result;
}

const struct mp_gate_rule *mp_rules_apply(const mp_rules *rules, struct mp_diff *diff)
{
    size_t checks = 0;
    MP_EACH (rule, *rules) {
        size_t earlier = checks;
        MP_EACH (row, diff->rows)
            checks += covers(rule, row);
        if (checks == earlier)
            return rule;
    }
    /* Figures named in advance share the false alarms among themselves alone. */
    MP_EACH (rule, *rules)
        MP_EACH (row, diff->rows)
            if (covers(rule, row))
                *MP_PUSH(diff->checks) = check(rule, row, MP_FALSE_ALARM_RATE / (double)checks);
    return NULL;
}
