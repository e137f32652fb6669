#include "common/text.h"
#include "export/formats.h"
#include "model/namesakes.h"
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <math.h>

struct line {
    char *stack;
    double weight;
};

/* The format has no escapes: ";" ends a frame, and a blank before digits may be read as a count. */
static void append_frame(char **stack, const char *name)
{
    char *safe = mp_terminal_safe(name), *blank = strrchr(safe, ' ');
    for (char *at = safe; (at = strchr(at, ';'));)
        *at = ',';
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
    mp_append(stack, "%s%s", *stack ? ";" : "", safe);
    free(safe);
}

static char *stack_of(const char *function, const struct mp_call_path *path)
{
    char *stack = NULL;
    if (!path->count)
        append_frame(&stack, "(other callers)");
    for (size_t i = path->count; i--;)
        append_frame(&stack, path->frames[i]->label);
    append_frame(&stack, function);
    return stack;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

void mp_export_folded(FILE *out, const struct mp_profile *profile, bool by_calls)
{
    MP_VECTOR(struct line) lines = {0};
    MP_EACH (function, profile->functions) {
        char *label = mp_function_label(*function);
        double so_far = 0;
        MP_EACH (path, (*function)->paths.paths) {
            /* Rounded so that a function's estimates still add up. */
            double given = round(so_far);
            so_far += by_calls ? (*path)->calls : (*path)->self_ns;
            *MP_PUSH(lines) = (struct line){stack_of(label, *path), round(so_far) - given};
        }
        free(label);
    }
    MP_SORT(lines, compare_lines);
    MP_EACH (line, lines) {
        /* Sites on different lines of one function share a stack. */
        if (line + 1 < lines.items + lines.count && !compare_lines(line, line + 1))
            line[1].weight += line->weight;
        else if (mp_round_count(line->weight))
            fprintf(out, "%s %" PRIu64 "\n", line->stack, mp_round_count(line->weight));
        free(line->stack);
    }
    free(lines.items);
}
