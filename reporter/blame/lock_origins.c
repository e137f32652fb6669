#include "blame/lock_origins.h"

#include "symbols/sites.h"

const struct mp_stack *mp_place_of_site(struct mp_symbolizer *symbolizer,
                                        const struct mp_section *section,
                                        const struct mp_dump_site *site)
{
    const struct mp_stack *stack = mp_symbolize_site(symbolizer, section, site);
    if (!site || (mp_stack_is_own(stack) && stack->frames[stack->caller].has_name))
        return stack;
    const struct mp_stack *line = mp_origin_line(
        symbolizer, section, &(struct mp_dump_stack){site->stack.items, site->depth});
    bool is_further =
        !mp_stack_is_own(stack) || line->frames->address != stack->frames[stack->caller].address;
    return mp_stack_is_own(line) && is_further ? line : stack;
}

static void add_line(struct mp_lock_origins *origins, const struct mp_stack *line, double ns)
{
    MP_EACH (known, origins->lines)
        if (known->line->identity == line->identity) {
            known->ns += ns;
            return;
        }
    *MP_PUSH(origins->lines) = (struct mp_lock_origin){line, ns};
}

void mp_add_lock_origins(struct mp_lock_origins *origins, struct mp_symbolizer *symbolizer,
                         const struct mp_section *section, const struct mp_dump_site *site,
                         const struct mp_dump_origin *samples)
{
    if (!samples || mp_stack_is_own(mp_place_of_site(symbolizer, section, site)))
        return;
    for (const struct mp_dump_origin *sample = samples; sample; sample = sample->next) {
        const struct mp_stack *line =
            sample->stack ? mp_origin_line(symbolizer, section, &sample->stack->stack) : NULL;
        double ns = mp_section_ns(section, sample->ticks);
        origins->ns += ns;
        if (line && mp_stack_is_own(line) && ns > 0)
            add_line(origins, line, ns);
    }
}

static int most_first(const void *left, const void *right)
{
    const struct mp_lock_origin *a = left, *b = right;
    int order = MP_COMPARE(b->ns, a->ns);
    return order ? order : strcmp(a->line->identity, b->line->identity);
}

void mp_sort_lock_origins(struct mp_lock_origins *origins)
{
    MP_SORT(origins->lines, most_first);
}
