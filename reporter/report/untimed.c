/* Says how many calls were counted and not timed, and whose self time has them. */
#include "report/parts.h"

#include "base/compiler.h"
#include "common/text.h"
#include "common/units.h"
#include "model/namesakes.h"

enum { LISTED = 5 };

struct share {
    const struct mp_measured *function;
    uint64_t calls;
};

const char *mp_why_untimed(const struct mp_stats *stats)
{
    return stats->untimed > stats->in_flight ? "its calls were counted but could not be timed"
                                             : mp_stats_untimed_reason(stats);
}

static int most_first(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    int order = MP_COMPARE(b->calls, a->calls);
    return order ? order : strcmp(a->function->identity, b->function->identity);
}

static void describe_untimed(char **text, const struct share *share, const char *label)
{
    const struct mp_stats *stats = &share->function->stats;
    uint64_t calls = mp_stats_calls(stats);
    mp_append(text, "%s of %s call%s of %s", mp_show_count(share->calls).text,
              mp_show_count(calls).text, calls == 1 ? "" : "s", label);
    if (stats->in_flight)
        mp_append(text, " (%s in flight)",
                  mp_show_count(MP_MIN(stats->in_flight, share->calls)).text);
}

static void describe_enclosing(char **text, const struct share *share, const char *label)
{
    mp_append(text, "%s in %s", mp_show_count(share->calls).text, label);
}

/*
 * The functions with the most untimed calls, or with the most inside them; NULL if there are none.
 */
static char *list(const struct mp_profile *profile, bool inner)
{
    MP_VECTOR(struct share) shares = {0};
    MP_EACH (function, profile->functions) {
        uint64_t calls = inner ? (*function)->stats.untimed_inner : (*function)->stats.untimed;
        if (calls)
            *MP_PUSH(shares) = (struct share){*function, calls};
    }
    MP_SORT(shares, most_first);
    char *text = NULL;
    uint64_t rest = 0;
    for (size_t i = 0; i < shares.count; i++) {
        if (i >= LISTED) {
            rest += shares.items[i].calls;
            continue;
        }
        mp_append(&text, "%s", i ? "; " : "");
        char *label = mp_function_label(shares.items[i].function);
        (inner ? describe_enclosing : describe_untimed)(&text, &shares.items[i], label);
        free(label);
    }
    if (rest)
        mp_append(&text, "; %s %s other functions", mp_show_count(rest).text, inner ? "in" : "of");
    free(shares.items);
    return text;
}

static mp_strings sentences_of(const struct mp_profile *profile)
{
    bool all_in_flight = true;
    MP_EACH (function, profile->functions)
        all_in_flight &= (*function)->stats.untimed <= (*function)->stats.in_flight;
    mp_strings sentences = {0};
    char *untimed = list(profile, false), *enclosing = list(profile, true);
    if (untimed)
        *MP_PUSH(sentences) = mp_sprintf(
            "Counted but not timed: %s.%s", untimed,
            all_in_flight ? ""
                          : " A call is not timed if it is left by a switch of stacks, comes from "
                            "generated code, needs its return address, runs under a sanitizer, or "
                            "is past a limit.");
    if (enclosing)
        *MP_PUSH(sentences) = mp_sprintf("Self time includes untimed calls inside: %s.", enclosing);
    free(untimed);
    free(enclosing);
    return sentences;
}

void mp_untimed_text(FILE *out, const struct mp_profile *profile)
{
    mp_strings sentences = sentences_of(profile);
    MP_EACH (sentence, sentences)
        mp_print_wrapped(out, 2, "%s", *sentence);
    mp_strings_free(&sentences);
}

void mp_untimed_json(json_object *document, const struct mp_profile *profile)
{
    json_object *array = mp_json_array(document, "untimed");
    mp_strings sentences = sentences_of(profile);
    MP_EACH (sentence, sentences)
        mp_json_string(array, NULL, *sentence);
    mp_strings_free(&sentences);
}
