#include "symbols/source.h"

#include "symbols/code_ranges.h"
#include "symbols/entries.h"
#include "symbols/entry_names.h"
#include "symbols/line_table.h"

#include <utlist.h>

/* A compilation unit or a function. Its parts are indexed when an address first falls in it. */
struct scope {
    Dwarf_Die die;
    bool indexed;
    mp_ranges parts;
    char *name;        /* of a function, once it is asked for */
    struct unit *unit; /* of a unit, once it is indexed */
    struct scope *next;
};

struct unit {
    struct mp_line_table lines;
    Dwarf_Files *files;
    struct mp_split_unit *split;
    const char *lacks;
};

struct mp_source_index {
    const struct mp_search *search;
    struct mp_bytes line_tables;
    Elf *package;
    mp_ranges units;
    struct scope *scopes;
    struct mp_unit_scopes *nestings;
};

static void add_scope(struct mp_source_index *index, mp_ranges *ranges, Dwarf_Die *die,
                      const struct mp_split_unit *split)
{
    size_t first = ranges->count;
    mp_add_code_ranges(ranges, die, split);
    if (first == ranges->count)
        return;
    struct scope *scope = mp_allocate(1, sizeof *scope);
    scope->die = *die;
    LL_PREPEND(index->scopes, scope);
    for (size_t i = first; i < ranges->count; i++)
        ranges->items[i].value = scope;
}

/* libdw's own look-up needs .debug_aranges, which clang does not write. */
struct mp_source_index *mp_source_index_new(Dwarf *dwarf, const struct mp_search *search)
{
    struct mp_source_index *index = mp_allocate(1, sizeof *index);
    if (!dwarf)
        return index;
    index->search = search;
    index->line_tables = mp_debug_bytes(dwarf_getelf(dwarf), "line");
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, 0, 0, &die, 0);)
        add_scope(index, &index->units, &die, NULL);
    mp_ranges_sort(&index->units);
    return index;
}

void mp_source_index_free(struct mp_source_index *index)
{
    if (!index)
        return;
    for (struct scope *scope = index->scopes, *next; scope; scope = next) {
        next = scope->next;
        if (scope->unit) {
            mp_line_table_free(&scope->unit->lines);
            mp_split_unit_close(scope->unit->split);
        }
        free(scope->unit);
        free(scope->name);
        free(scope->parts.items);
        free(scope);
    }
    mp_unit_scopes_free(index->nestings);
    elf_end(index->package);
    free(index->units.items);
    free(index);
}

struct indexing {
    struct mp_source_index *index;
    const struct unit *unit;
    int tag;
    mp_ranges *parts;
};

/* Adds the entries with the tag below a parent. Functions hide in namespaces, types and others. */
static void add_parts(const struct indexing *job, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die child;
    if (depth == MP_DEEPEST_SCOPE || dwarf_child(parent, &child))
        return;
    do {
        int found = dwarf_tag(&child);
        if (found == job->tag)
            add_scope(job->index, job->parts, &child, job->unit->split);
        if (job->tag == DW_TAG_subprogram || mp_is_block(found))
            add_parts(job, &child, depth + 1);
    } while (!dwarf_siblingof(&child, &child));
}

static const mp_ranges *parts_of(struct mp_source_index *index, const struct unit *unit,
                                 struct scope *scope, int tag)
{
    if (!scope->indexed) {
        add_parts(&(struct indexing){index, unit, tag, &scope->parts}, &scope->die, 0);
        mp_ranges_sort(&scope->parts);
        scope->indexed = true;
    }
    return &scope->parts;
}

static const struct unit *unit_of(struct mp_source_index *index, struct scope *scope)
{
    if (scope->unit)
        return scope->unit;
    struct unit *unit = scope->unit = mp_allocate(1, sizeof *unit);
    if (!dwarf_getsrcfiles(&scope->die, &unit->files, NULL))
        unit->lines = mp_line_table_read(
            mp_bytes_from(index->line_tables, mp_number_of(&scope->die, DW_AT_stmt_list)));
    const char *dwo = mp_dwo_name(&scope->die);
    if (dwo && (unit->split = mp_split_unit_open(&scope->die, index->search, &index->package)))
        scope->die = unit->split->root;
    else if (!dwarf_haschildren(&scope->die)) /* -fsplit-dwarf-inlining leaves enough */
        unit->lacks = dwo;
    return unit;
}

struct place {
    const struct unit *unit;
    const struct mp_range *function; /* NULL if the unit tells of none here */
};

/*
 * Several may claim an address. Of folded or repeated functions, the linker keeps the first. gold
 * leaves a discarded one at its offset in its section, which no symbol's start bears out.
 */
static struct place find_place(struct mp_source_index *index, uint64_t address, uint64_t start)
{
    struct place first = {0};
    MP_EACH_COVERING (range, &index->units, address) {
        struct scope *scope = (struct scope *)range->value;
        const struct unit *unit = unit_of(index, scope);
        if (unit->lacks || !first.unit)
            first = (struct place){.unit = unit};
        if (unit->lacks)
            break;
        MP_EACH_COVERING (function, parts_of(index, unit, scope, DW_TAG_subprogram), address) {
            if (!start || function->start == start)
                return (struct place){unit, function};
            if (!first.function && function->start < start)
                first = (struct place){unit, function};
        }
    }
    return first;
}

static struct mp_source_line line_of(Dwarf_Die *die, unsigned file, unsigned line)
{
    return (struct mp_source_line){mp_number_of(die, file), mp_number_of(die, line)};
}

static struct mp_source_frame frame_at(const struct unit *unit, struct mp_source_line at)
{
    return (struct mp_source_frame){
        .file = at.line ? dwarf_filesrc(unit->files, at.file, NULL, NULL) : NULL, .line = at.line};
}

static void read_names(struct mp_source_index *index, struct scope *function,
                       struct mp_source_frame *frame)
{
    frame->linkage_name = mp_linkage_name(&function->die);
    if (!frame->linkage_name && !function->name)
        function->name = mp_qualified_name(&index->nestings, &function->die);
    frame->name = frame->linkage_name ? dwarf_diename(&function->die) : function->name;
}

size_t mp_source_frames(struct mp_source_index *index, uint64_t address, uint64_t start,
                        struct mp_source_frame frames[MP_DEEPEST_INLINING])
{
    struct place place = find_place(index, address, start);
    const struct unit *unit = place.unit;
    if (!unit)
        return 0;
    struct scope *chain[MP_DEEPEST_INLINING];
    size_t count = 0;
    for (const struct mp_range *range = place.function; range && count < MP_DEEPEST_INLINING;) {
        struct scope *scope = chain[count++] = (struct scope *)range->value;
        range = mp_ranges_find(parts_of(index, unit, scope, DW_TAG_inlined_subroutine), address);
    }

    struct mp_source_line declared = {0};
    if (count)
        declared = line_of(&chain[0]->die, DW_AT_decl_file, DW_AT_decl_line);
    frames[0] = frame_at(
        unit, mp_line_at(&unit->lines, address, count ? place.function->start : start, declared));
    frames[0].lacks = unit->lacks;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            frames[i] =
                frame_at(unit, line_of(&chain[count - i]->die, DW_AT_call_file, DW_AT_call_line));
        read_names(index, chain[count - 1 - i], &frames[i]);
    }
    return count ? count : 1;
}
