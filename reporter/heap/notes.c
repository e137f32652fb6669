/* Why a heap's figures are missing, or mean less than they seem to. */
#include "heap/gather.h"
#include "patterns/patterns.h"

/* The recorder has only a few, so more come from a damaged dump. */
enum { MOST_NOTES = 64 };
#define NOTABLE_SHARE 0.01

bool mp_heap_is_measured(const struct mp_section *section, enum mp_memory_kind kind)
{
    const struct mp_dump_heap *heap = section->heap;
    if (!heap || heap->mode == MP_HEAP_OFF)
        return false;
    /* `ctl remove` leaves what had been recorded. */
    for (const struct mp_dump_blocks *blocks = heap->blocks; blocks; blocks = blocks->next)
        if (blocks->kind == kind)
            return true;
    bool has_recorded = section->clock.recorded || !section->clock.elapsed;
    return has_recorded && (kind == MP_OF_HEAP ? heap->has_allocators : heap->has_mappings);
}

static void note(struct mp_heap *heap, const struct mp_section *section, const char *kind,
                 const char *text)
{
    MP_EACH (earlier, heap->notes)
        if (!strcmp(earlier->text, text)) {
            earlier->processes += 1 + section->earlier;
            return;
        }
    if (heap->notes.count < MOST_NOTES)
        *MP_PUSH(heap->notes) = (struct mp_heap_note){kind, mp_strdup(text), 1 + section->earlier};
}

static void note_absence(struct mp_heap *heap, const struct mp_section *section)
{
    if (section->end == MP_END_LOST)
        note(heap, section, "no_state",
             "The heap is not known: the process left no section, and its live state is gone. "
             "Read the dump on the machine that ran it, or set MONITORPROF_STATE_DIR.");
    else if (!section->heap)
        note(heap, section, "old_dump",
             "The heap was not recorded: the dump is from a release that did not follow blocks. "
             "Record again with this one.");
    else if (section->heap->mode == MP_HEAP_OFF)
        note(heap, section, "off",
             "The heap was not recorded: MONITORPROF_HEAP was off. Record again with --heap "
             "sampled or --heap exact.");
    else if (!section->heap->has_allocators)
        note(heap, section, "no_allocators",
             "The heap was not recorded: no allocator function was measured. Add @alloc to the "
             "functions (-f, or MONITORPROF_FUNCTIONS).");
    else
        note(heap, section, "never_started",
             "The heap is not known: recording was paused throughout. 'monitorprof ctl FILE "
             "start' begins it.");
}

static bool was_refused(const struct mp_section *section, enum mp_role role)
{
    for (const struct mp_dump_remark *each = section->unresolved; each; each = each->next) {
        const char *patterns = each->subject;
        for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);)
            if (pattern.purpose.role == role)
                return true;
    }
    return false;
}

bool mp_heap_misses_frees(const struct mp_section *section)
{
    return section->heap->misses_frees || was_refused(section, MP_ROLE_FREE);
}

static bool lines_miss_peak(const struct mp_section *section)
{
    double peak = (double)section->heap->peak;
    return peak > 0 &&
           fabs(mp_heap_of_section(section, MP_OF_HEAP).peak.bytes - peak) > NOTABLE_SHARE * peak;
}

static void note_gaps(struct mp_heap *heap, const struct mp_section *section)
{
    const struct mp_dump_heap *dump = section->heap;
    const struct {
        bool applies;
        const char *kind, *text;
    } gaps[] = {
        {dump->is_partial || !dump->has_allocators || was_refused(section, MP_ROLE_ALLOC),
         "partial",
         "Some allocator functions were not measured, or not throughout, so their blocks are "
         "missing. Measure all of @alloc from the start; 'monitorprof report' lists any that could "
         "not be."},
        {mp_heap_misses_frees(section), "misses_frees",
         "A function that frees was not measured, or not throughout, so blocks that it freed may "
         "count as "
         "still allocated, and in the peak. Keep all of @alloc measured; 'monitorprof report' "
         "lists any that could not be."},
        {dump->has_roles, "roles",
         "What a function with the @alloc role returns counts as a block, and what it allocates "
         "inside does not. "
         "Pieces of a block that was allocated elsewhere therefore count twice in the totals, and "
         "stay allocated "
         "until a function with the @free role gets them."},
        {lines_miss_peak(section), "peak_in_flux",
         "Threads were changing the heap at the moment of its peak, so the lines' parts do not add "
         "up to it."},
        {dump->unseen_frees, "unseen_frees",
         "Some blocks were found to be freed only when their addresses came back, so the peak, "
         "lifetimes and what is still allocated may be too high. Name the function that freed "
         "them with -f '@alloc,NAME@free'."},
        {dump->lost_bytes, "lost",
         "Some blocks could not be followed for lack of room. They count as allocated, but not in "
         "the peak or as still allocated, whose errors include them. Sample the heap, or give "
         "MONITORPROF_STATE_DIR more room."},
        {dump->is_attached, "attached",
         "Blocks from before the attach are not known, and frees through function pointers that "
         "were taken before it are missed. For the whole heap, start the program with "
         "'monitorprof record'."},
        {dump->is_inherited, "forked",
         "A forked child counts only the blocks that it allocated itself. Those that it inherited "
         "are under its parent."},
        {section->clock.recorded + section->clock.reset < section->clock.elapsed, "paused",
         "Recording was paused for a time. Blocks that were allocated meanwhile are in no figure; "
         "frees were still seen. For the whole heap, record without a pause."},
        {section->clock.reset, "reset",
         "What was allocated, and the peak, count from the last 'ctl reset'. What is still "
         "allocated includes earlier blocks."},
    };
    for (size_t i = 0; i < MP_COUNT(gaps); i++)
        if (gaps[i].applies)
            note(heap, section, gaps[i].kind, gaps[i].text);
}

void mp_heap_add_notes(struct mp_heap *heap, const struct mp_section *section)
{
    if (mp_heap_is_measured(section, MP_OF_HEAP))
        note_gaps(heap, section);
    else
        note_absence(heap, section);
    for (const struct mp_dump_remark *each = section->notes; each; each = each->next) {
        bool is_shadowed = !strcmp(each->subject, "shadowed");
        if (!is_shadowed && strcmp(each->view, "heap") != 0)
            continue;
        char *text = is_shadowed ? mp_sprintf("The heap lacks any allocator calls that were not "
                                              "seen: %s. 'monitorprof doctor PROGRAM' says more.",
                                              each->text)
                                 : mp_sprintf("Note: %s.", each->text);
        note(heap, section, is_shadowed ? "shadowed" : "limit", text);
        free(text);
    }
}
