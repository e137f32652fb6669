/* Finds what must change in a plan for other addresses, by reading back the code that it holds. */
#include "moving.h"

#include "arch_reach.h"
#include "base/compiler.h"
#include "inputs.h"
#include "reply.h"

#include <stdlib.h>

struct stretch {
    const uint8_t *code;
    size_t size;
    uint64_t address; /* as linked */
    size_t offset;    /* in the reply */
};

static bool is_in_area(const struct mp_plan *plan, uint64_t address)
{
    return address - plan->placement.thunk_area < plan->code_size;
}

static void find_crossings(const struct mp_plan *plan, struct stretch stretch,
                           struct mp_fixups *fixups)
{
    bool from_area = is_in_area(plan, stretch.address);
    for (size_t at = 0, size; at < stretch.size; at += size) {
        struct mp_distance distance = {0};
        size = mp_arch_find_distance(stretch.code + at, stretch.size - at, stretch.address + at,
                                     &distance);
        fixups->is_incomplete |= !size;
        if (!size)
            return;
        bool to_area = distance.is_branch && is_in_area(plan, distance.target);
        distance.field.meaning = to_area ? MP_DISTANCE_TO_AREA : MP_DISTANCE_TO_OBJECT;
        if (distance.field.bits && to_area != from_area)
            mp_add_fixup(fixups, stretch.offset + at, distance.field);
    }
}

/* A thunk refers only to its own area, so the search begins at the copy. */
static void find_in_stub(const struct mp_plan *plan, const struct mp_chosen *function,
                         size_t code_offset, struct mp_fixups *fixups)
{
    size_t detour = code_offset + (function->detour - plan->placement.thunk_area);
    size_t copy = function->resume - plan->placement.thunk_area;
    mp_add_fixup(fixups, detour + offsetof(struct mp_detour, self), MP_ADDRESS_FIXUP);
    mp_add_fixup(fixups, detour + offsetof(struct mp_detour, resume), MP_ADDRESS_FIXUP);
    find_crossings(plan,
                   (struct stretch){plan->code + copy, function->stub_end - function->resume,
                                    function->resume, code_offset + copy},
                   fixups);
}

/*
 * Whether measure.so could have chosen these addresses. `attach` takes them from a process that may
 * be another user's, and they are no part of the key.
 */
static bool is_usual_placement(const struct mp_plan *plan)
{
    const uint64_t smallest_page = 4096;
    const struct mp_placement *placement = &plan->placement;
    uint64_t start = UINT64_MAX, end = 0, size = placement->thunk_area_size;
    for (size_t i = 0; i < plan->object->segment_count; i++) {
        const Elf64_Phdr *segment = &plan->object->segments[i];
        if (segment->p_type == PT_LOAD) {
            start = MP_MIN(start, placement->bias + segment->p_vaddr);
            end = MP_MAX(end, placement->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    uint64_t area = placement->bias + placement->thunk_area;
    /* An address of 0 stands for none, as linked and in the process. */
    bool holds_zero = -placement->thunk_area < size || -area < size;
    return !size || (!((placement->bias | area) % smallest_page) && !holds_zero &&
                     (area + size <= start || area >= end) &&
                     MP_MAX(area + size, end) - MP_MIN(area, start) < MP_ARCH_STUB_REACH);
}

struct mp_plan_list mp_write_fixups(const struct mp_plan *plan,
                                    const struct mp_plan_object *written)
{
    struct mp_fixups fixups = {.is_incomplete = plan->frame_fixups.is_incomplete};
    for (size_t i = 0; i < plan->function_count; i++)
        if (plan->functions[i].edit_count)
            find_in_stub(plan, &plan->functions[i], written->code.offset, &fixups);
    for (size_t i = 0; i < plan->frame_fixups.count; i++)
        mp_add_fixup(&fixups, written->code.offset + plan->frames, plan->frame_fixups.items[i]);
    for (size_t i = 0; i < plan->edit_count; i++) {
        const struct mp_plan_edit *edit = &plan->edits[i];
        size_t offset = written->edits.offset + i * sizeof *edit;
        find_crossings(plan,
                       (struct stretch){edit->after, edit->length,
                                        edit->address - plan->placement.bias,
                                        offset + offsetof(struct mp_plan_edit, after)},
                       &fixups);
    }
    if (fixups.is_incomplete || !is_usual_placement(plan))
        mp_distrust_inputs();
    struct mp_plan_list list = {mp_reply_data(fixups.items, fixups.count * sizeof *fixups.items),
                                fixups.count};
    free(fixups.items);
    return list;
}
