#include "symbols/labels.h"

#include "base/text.h"

#include <inttypes.h>

static char *qualify(const char *name, struct mp_distinction distinction)
{
    char *qualifier = mp_qualifier(distinction);
    char *label = qualifier ? mp_sprintf("%s (%s)", name, qualifier) : mp_strdup(name);
    free(qualifier);
    return label;
}

static char *offset_in(const struct mp_named_frame *frame, struct mp_distinction distinction)
{
    return mp_sprintf("%s+0x%" PRIx64, distinction.object ? distinction.object : frame->object,
                      frame->address);
}

char *mp_frame_label(const struct mp_named_frame *frame, struct mp_distinction distinction)
{
    if (!frame->has_name)
        return distinction.object ? offset_in(frame, distinction) : mp_strdup(frame->name);
    /* Line tables alone give every lambda this name, and nothing but the line to know it by. */
    if (frame->file && frame->line && mp_after(frame->name, "operator()"))
        return mp_frame_describe(frame);
    return qualify(frame->name, distinction);
}

char *mp_frame_lasting_label(const struct mp_named_frame *frame, struct mp_distinction distinction)
{
    if (!frame->has_name)
        return mp_strdup(distinction.object ? distinction.object : frame->object);
    distinction.instance = NULL;
    return qualify(frame->name, distinction);
}

char *mp_frame_describe(const struct mp_named_frame *frame)
{
    struct mp_distinction site = frame->site;
    if (frame->file && frame->line) {
        char *line =
            mp_sprintf("%s:%u", site.file ? site.file : mp_base_name(frame->file), frame->line);
        site.file = line;
        char *text = qualify(frame->name, site);
        free(line);
        return text;
    }
    if (!frame->has_name && !frame->origin)
        return mp_frame_label(frame, site);
    char *offset = offset_in(frame, site);
    char *text = mp_sprintf("%s (%s%s%s)", frame->name, offset, frame->origin ? ", code of " : "",
                            frame->origin ? frame->origin : "");
    free(offset);
    return text;
}

static bool is_in_key(const struct mp_stack *stack, size_t index)
{
    return index == stack->caller || !stack->frames[index].shim;
}

char *mp_stack_key(const struct mp_stack *stack, bool is_chain)
{
    char *key = NULL;
    for (size_t i = stack->caller; i < stack->count; i++) {
        const struct mp_named_frame *frame = &stack->frames[i];
        if (!is_in_key(stack, i))
            continue;
        /* In a chain of calls, offsets would only bury the names. */
        char *text = is_chain && !frame->line && !frame->origin ? mp_strdup(frame->label)
                                                                : mp_frame_describe(frame);
        mp_append(&key, "%s%s", key ? " < " : "", text);
        free(text);
    }
    return key;
}

char *mp_stack_identity(const struct mp_stack *stack, const char *plain_key)
{
    char *identity = mp_strdup(plain_key);
    for (size_t i = stack->caller; i < stack->count; i++) {
        const struct mp_namesake *is = &stack->frames[i].namesake;
        if (!stack->frames[i].shim)
            mp_append(&identity, "\n%s\n%s\n%s", is->file, stack->frames[i].lineage, is->instance);
    }
    return identity;
}
