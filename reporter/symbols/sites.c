#include "symbols/sites.h"

#include "cli/messages.h"
#include "common/memory.h"
#include "elf/demangle.h"
#include "symbols/owners.h"

struct mp_object_address mp_frame_address(const struct mp_section *section,
                                          struct mp_dump_frame frame)
{
    if (!frame.module)
        return (struct mp_object_address){.address = frame.address};
    const struct mp_dump_module *module = frame.module;
    struct mp_file_marks marks = {
        .size = module->size, .modified_ns = module->modified_ns, .removed = module->removed};
    if (!marks.modified_ns && !marks.removed)
        marks.ended_ns = mp_section_unix_ns(section, section->clock.elapsed);
    return (struct mp_object_address){module->path, module->build_id, frame.address, marks};
}

static const struct mp_stack *symbolize_with(__typeof__(mp_symbolize) *symbolize,
                                             struct mp_symbolizer *symbolizer,
                                             const struct mp_section *section,
                                             const struct mp_dump_stack *stack)
{
    struct mp_object_address *returns = mp_allocate(stack->count + 1, sizeof *returns);
    for (size_t i = 0; i < stack->count; i++)
        returns[i] = mp_frame_address(section, stack->items[i]);
    const struct mp_stack *result = symbolize(symbolizer, returns, stack->count);
    free(returns);
    return result;
}

const struct mp_stack *mp_symbolize_stack(struct mp_symbolizer *symbolizer,
                                          const struct mp_section *section,
                                          const struct mp_dump_stack *stack)
{
    return symbolize_with(mp_symbolize, symbolizer, section, stack);
}

const struct mp_stack *mp_symbolize_origin(struct mp_symbolizer *symbolizer,
                                           const struct mp_section *section,
                                           const struct mp_dump_stack *stack)
{
    return symbolize_with(mp_symbolize_own, symbolizer, section, stack);
}

/* Returns whether one of them is surely the user's own. */
static bool add_frames(mp_named_frames *frames, const struct mp_stack *stack)
{
    bool has_origin = false;
    for (const struct mp_named_frame *frame = stack->frames; frame < stack->frames + stack->count;
         frame++) {
        *MP_PUSH(*frames) = frame;
        has_origin |= frame->owner == MP_OWNER_USER && frame->has_name;
    }
    return has_origin;
}

static void name_frames(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                        const struct mp_dump_stack *stack, bool stops_at_origin,
                        mp_named_frames *frames)
{
    frames->count = 0;
    MP_EACH (frame, *stack) {
        struct mp_object_address at = mp_frame_address(section, *frame);
        if (add_frames(frames, mp_symbolize(symbolizer, &at, 1)) && stops_at_origin)
            break;
    }
    if (!frames->count)
        *MP_PUSH(*frames) = mp_symbolize(symbolizer, NULL, 0)->frames;
}

void mp_symbolize_frames(struct mp_symbolizer *symbolizer, const struct mp_section *section,
                         const struct mp_dump_stack *stack, mp_named_frames *frames)
{
    name_frames(symbolizer, section, stack, false, frames);
}

const struct mp_stack *mp_origin_line(struct mp_symbolizer *symbolizer,
                                      const struct mp_section *section,
                                      const struct mp_dump_stack *stack)
{
    /* Outer frames lead into libc, whose debug file takes longer to open than all the rest. */
    mp_named_frames frames = {0};
    name_frames(symbolizer, section, stack, true, &frames);
    const struct mp_named_frame *origin = frames.items[mp_origin_among(frames.items, frames.count)];
    free(frames.items);
    return mp_symbolize_line(symbolizer, origin);
}

const struct mp_stack *mp_symbolize_site(struct mp_symbolizer *symbolizer,
                                         const struct mp_section *section,
                                         const struct mp_dump_site *site)
{
    return site ? mp_symbolize_stack(symbolizer, section, &site->stack)
                : mp_symbolize(symbolizer, NULL, 0);
}

char *mp_function_readable(const struct mp_dump_function *function)
{
    char *demangled = mp_demangle_qualified(function->name);
    char *readable = demangled ? demangled : mp_strdup(function->name);
    if (*function->source)
        mp_append(&readable, " (%s)", function->source);
    return readable;
}

void mp_symbolizer_warn(const struct mp_symbolizer *symbolizer)
{
    const char *warning;
    for (size_t i = 0; (warning = mp_symbolizer_warning(symbolizer, i)); i++)
        mp_warn("%s", warning);
}
