#include "diff/rules.h"

#include "cli/options.h"
#include "common/units.h"
#include "diff/heap.h"
#include "diff/locks.h"
#include "model/filter.h"

#include <ctype.h>
#include <fnmatch.h>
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

static bool read_lock_measure(const char *word, enum mp_lock_measure *measure)
{
    for (enum mp_lock_measure each = 0; each < MP_LOCK_MEASURES; each++)
        if (!strcasecmp(word, mp_lock_measure_name(each))) {
            *measure = each;
            return true;
        }
    return false;
}

static bool read_heap_measure(const char *word, enum mp_heap_measure *measure)
{
    for (int each = 0; each < MP_HEAP_FIGURES; each++)
        if (!strcasecmp(word, mp_heap_figure_name(each)) ||
            !strcasecmp(word, mp_heap_figure_field(each))) {
            *measure = each;
            return true;
        }
    *measure = MP_HEAP_TEMPORARY;
    return !strcasecmp(word, "temporaries");
}

/* MB is a million bytes; MiB, and M as in ls and ulimit, are 2^20. NAN if it is no unit. */
static double bytes_in(const char *unit)
{
    static const char prefixes[] = "KMGT";
    if (!*unit || !strcasecmp(unit, "B") || !strcasecmp(unit, "byte") || !strcasecmp(unit, "bytes"))
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit)), *rest = unit + 1;
    bool is_decimal = !strcasecmp(rest, "B");
    if (!prefix || !(is_decimal || !*rest || !strcasecmp(rest, "i") || !strcasecmp(rest, "iB")))
        return NAN;
    return pow(is_decimal ? 1000 : 1024, (double)(prefix - prefixes + 1));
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
    if (rule->kind == MP_RULE_OF_HEAP && mp_heap_figure_is_bytes(rule->heap_measure)) {
        rule->limit *= rule->relative ? 1 : bytes_in(trim(end));
        return is_number && isfinite(rule->limit)
                   ? NULL
                   : "the limit is a percentage or a size, such as 10%, 8MB or 512KiB";
    }
    if (rule->kind == MP_RULE_OF_HEAP)
        return is_number && (rule->relative || !*end)
                   ? NULL
                   : "the limit is a percentage or a number of blocks, such as 10% or 1000";
    if (rule->kind == MP_RULE_OF_LOCK && rule->lock_measure == MP_LOCK_BUSY)
        return is_number && (rule->relative || (!*end && rule->limit <= 1))
                   ? NULL
                   : "the limit is a percentage or a share of the run, such as 10% or 0.05";
    if (rule->kind == MP_RULE_OF_FUNCTION && rule->measure == MP_CALLS)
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
    const char *figure = trim(colon ? colon + 1 : text);
    /* The figure tells the kind, so a function may be called "heap". */
    if (read_lock_measure(figure, &rule->lock_measure))
        rule->kind = MP_RULE_OF_LOCK;
    else if (read_heap_measure(figure, &rule->heap_measure))
        rule->kind = MP_RULE_OF_HEAP;
    else if (!read_measure(figure, &rule->measure))
        return "the figure is one of " MP_RULE_FIGURES ", or for a lock " MP_LOCK_RULE_FIGURES
               ", or for the heap " MP_HEAP_RULE_FIGURES;
    const char *problem = read_limit(rule, trim(sign + 1));
    if (problem)
        return problem;
    if (colon)
        *colon = '\0';
    if (rule->kind == MP_RULE_OF_HEAP && colon && strcasecmp(trim(text), "heap") != 0)
        return "that figure is the whole heap's, as in 'heap:peak>10%'";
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
    return rule->kind == MP_RULE_OF_FUNCTION && !isnan(row->figures[MP_CALLS].change.relative) &&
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

/* Gives what to say after the figures. */
static const char *decide(struct mp_check *result, const struct mp_gate_rule *rule,
                          struct mp_figure *figure, bool is_confirmed, double level)
{
    const struct mp_change *change = &figure->change;
    result->outcome = MP_BROKEN;
    if (isnan(change->relative)) {
        result->outcome = MP_NO_VALUE;
        return ", so there is nothing to compare";
    }
    if (!passes_limit(rule, change)) {
        result->outcome = noise_may_hide_it(rule, change) ? MP_UNDECIDED : MP_HELD;
        return result->outcome == MP_HELD
                   ? ""
                   : ", but the noise could hide a change past the limit; more runs would tell";
    }
    if (isnan(change->chance))
        return "; the noise is unknown";
    if (change->chance < level) {
        figure->real = true;
        return "";
    }
    if (is_confirmed)
        return "; that is noisy, but p50 passed the limit too, by more than its noise";
    result->outcome = MP_UNDECIDED;
    return ", but that is within the noise; more runs would tell";
}

static struct mp_check check(const struct mp_gate_rule *rule, struct mp_diff_row *row, double level)
{
    struct mp_figure *figure = &row->figures[rule->measure];
    const struct mp_change *change = &figure->change;
    struct mp_check result = {.rule = rule->text, .series = row->series};
    const char *remark = decide(&result, rule, figure, median_confirms(rule, row), level);
    struct mp_marks marks = row->marks[rule->measure];
    result.text = mp_sprintf("%s of %s went from %s%s to %s%s (%s)%s",
                             mp_measure_name(rule->measure), row->series->readable, marks.before,
                             mp_show_measure(rule->measure, change->before).text, marks.after,
                             mp_show_measure(rule->measure, change->after).text,
                             mp_show_change(change->relative).text, remark);
    return result;
}

static bool covers_lock(const struct mp_gate_rule *rule, const struct mp_lock_row *row)
{
    if (rule->kind != MP_RULE_OF_LOCK)
        return false;
    const struct mp_change *slow = &row->figures[MP_LOCK_SLOW].change;
    if (rule->lock_measure == MP_LOCK_SLOW && isnan(fmax(slow->before, slow->after)))
        return false;
    const char *name = row->series->name;
    return !strcmp(rule->function, name) || !fnmatch(rule->function, name, 0);
}

static struct mp_check check_lock(const struct mp_gate_rule *rule, struct mp_lock_row *row,
                                  double level)
{
    enum mp_lock_measure measure = rule->lock_measure;
    const struct mp_change *change = &row->figures[measure].change;
    struct mp_check result = {.rule = rule->text, .lock = row->series->name};
    const char *remark = decide(&result, rule, &row->figures[measure], false, level);
    result.text = mp_sprintf(
        "%s of %s went from %s%s to %s%s (%s)%s", mp_lock_measure_name(measure), row->series->name,
        row->marks[measure].before, mp_show_lock_measure(measure, change->before).text,
        row->marks[measure].after, mp_show_lock_measure(measure, change->after).text,
        mp_show_change(change->relative).text, remark);
    return result;
}

/* Whether sampling alone can have put the change past the limit, or kept it short of that. */
static bool error_is_too_wide(const struct mp_gate_rule *rule, const struct mp_change *change,
                              double error)
{
    double moved = rule->on_fall ? change->before - change->after : change->after - change->before;
    double limit = rule->relative ? rule->limit * change->before : rule->limit;
    return error > 0 && (passes_limit(rule, change) ? moved <= error : moved + error > limit);
}

static struct mp_check check_heap(const struct mp_gate_rule *rule, struct mp_diff *diff,
                                  double level)
{
    enum mp_heap_measure measure = rule->heap_measure;
    struct mp_heap_row *row = &diff->heap;
    const struct mp_change *change = &row->figures[measure].change;
    struct mp_check result = {.rule = rule->text, .outcome = MP_UNDECIDED};
    const char *remark =
        error_is_too_wide(rule, change, mp_heap_change_error(row, measure))
            ? ", but the sampling error is too wide to decide; record both sides with --heap exact"
            : decide(&result, rule, &row->figures[measure], false, level);
    if (result.outcome == MP_HELD &&
        (diff->before->heap.lacks_blocks || diff->after->heap.lacks_blocks)) {
        result.outcome = MP_UNDECIDED;
        remark =
            ", but some blocks, processes or runs are missing from it, as the heap's notes say";
    }
    result.text =
        mp_sprintf("heap:%s went from %s%s to %s%s (%s)%s", mp_heap_figure_name(measure),
                   row->marks[measure].before,
                   mp_show_heap_figure(measure, change->before, row->errors[measure].before).text,
                   row->marks[measure].after,
                   mp_show_heap_figure(measure, change->after, row->errors[measure].after).text,
                   mp_show_change(change->relative).text, remark);
    return result;
}

/* NULL if both have a heap. */
static const struct mp_runs *side_without_heap(const struct mp_diff *diff)
{
    return !mp_heap_runs_are_measured(&diff->before->heap)  ? diff->before
           : !mp_heap_runs_are_measured(&diff->after->heap) ? diff->after
                                                            : NULL;
}

static char *why_idle(const struct mp_gate_rule *rule, const struct mp_diff *diff)
{
    if (rule->kind != MP_RULE_OF_HEAP)
        return mp_sprintf("'%s': no such %s was measured on both sides", rule->text,
                          rule->kind == MP_RULE_OF_LOCK ? "lock" : "function");
    const struct mp_runs *side = side_without_heap(diff);
    return mp_sprintf("'%s': %s has no heap. %s", rule->text, side->path,
                      side->heap.notes.items[0]);
}

char *mp_rules_apply(const mp_rules *rules, struct mp_diff *diff)
{
    size_t checks = 0;
    MP_EACH (rule, *rules) {
        size_t earlier = checks;
        MP_EACH (row, diff->rows)
            checks += covers(rule, row);
        MP_EACH (row, diff->locks)
            checks += covers_lock(rule, row) && !isnan(row->figures[MP_LOCK_GAIN].change.relative);
        checks += rule->kind == MP_RULE_OF_HEAP && !side_without_heap(diff);
        if (checks == earlier)
            return why_idle(rule, diff);
    }
    /* Figures named in advance share the false alarms among themselves alone. */
    double level = MP_FALSE_ALARM_RATE / (double)MP_MAX(checks, 1);
    MP_EACH (rule, *rules) {
        MP_EACH (row, diff->rows)
            if (covers(rule, row))
                *MP_PUSH(diff->checks) = check(rule, row, level);
        MP_EACH (row, diff->locks)
            if (covers_lock(rule, row))
                *MP_PUSH(diff->checks) = check_lock(rule, row, level);
        if (rule->kind == MP_RULE_OF_HEAP)
            *MP_PUSH(diff->checks) = check_heap(rule, diff, level);
    }
    return NULL;
}
