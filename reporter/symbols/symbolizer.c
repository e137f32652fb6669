#include "symbols/symbolizer.h"

#include "base/compiler.h"
#include "common/memory.h"
#include "elf/demangle.h"
#include "symbols/aliases.h"
#include "symbols/labels.h"
#include "symbols/object.h"
#include "symbols/owners.h"
#include "symbols/shims.h"
#include "symbols/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct known_object {
    char *identity;
    const char *lineage; /* the identity of the first that it is a copy or a rebuild of */
    unsigned rank;       /* in the order of opening */
    struct mp_object_file *file;
    struct mp_source_index *source; /* NULL until a line is asked for */
    uint64_t source_shift;
    bool warned_of_dwo, warned_of_folding;
    UT_hash_handle hh;
};

struct known_kin {
    struct known_object *first;
    UT_hash_handle hh;
};

struct place {
    struct known_object *object; /* NULL for generated code */
    uint64_t address;
};

enum { AS_CALLED, AS_OWN };

struct known_stack {
    struct mp_stack stack;
    struct mp_named_frame *frames;
    bool is_chain;
    UT_hash_handle hh;
    /* The key. */
    uintptr_t view; /* AS_CALLED, AS_OWN, or the frame that this is the line of */
    struct place places[];
};

struct known_text {
    char *text;
    UT_hash_handle hh;
};

struct mp_symbolizer {
    char *sysroot;
    struct known_object *objects, *latest;
    struct known_kin *by_path, *by_build;
    struct known_stack *stacks;
    struct known_text *texts;
    struct mp_needs *label_needs, *site_needs;
    mp_strings warnings;
};

struct mp_symbolizer *mp_symbolizer_new(const char *sysroot)
{
    mp_check_wrappers_variable();
    struct mp_symbolizer *symbolizer = mp_allocate(1, sizeof *symbolizer);
    symbolizer->sysroot = sysroot ? mp_strdup(sysroot) : NULL;
    return symbolizer;
}

void mp_symbolizer_free(struct mp_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    MP_FREE_TABLE(symbolizer->by_path);
    MP_FREE_TABLE(symbolizer->by_build);
    struct known_object *object = symbolizer->objects;
    struct known_stack *stack = symbolizer->stacks;
    struct known_text *text = symbolizer->texts;
    HASH_CLEAR(hh, symbolizer->objects);
    HASH_CLEAR(hh, symbolizer->stacks);
    HASH_CLEAR(hh, symbolizer->texts);
    for (void *next; object; object = next) {
        next = object->hh.next;
        mp_source_index_free(object->source);
        mp_object_file_close(object->file);
        free(object->identity);
        free(object);
    }
    for (void *next; stack; stack = next) {
        next = stack->hh.next;
        free(stack->frames);
        free(stack);
    }
    for (void *next; text; text = next) {
        next = text->hh.next;
        free(text->text);
        free(text);
    }
    mp_needs_free(symbolizer->label_needs);
    mp_needs_free(symbolizer->site_needs);
    mp_strings_free(&symbolizer->warnings);
    free(symbolizer->sysroot);
    free(symbolizer);
}

/* Takes over an allocated string, and returns the one copy of it that the symbolizer keeps. */
static const char *keep(struct mp_symbolizer *symbolizer, char *text)
{
    struct known_text *known;
    HASH_FIND_STR(symbolizer->texts, text, known);
    if (known) {
        free(text);
        return known->text;
    }
    known = mp_allocate(1, sizeof *known);
    known->text = text;
    HASH_ADD_KEYPTR(hh, symbolizer->texts, text, strlen(text), known);
    return text;
}

static void take_problem(struct mp_symbolizer *symbolizer, struct mp_object_file *file)
{
    if (file->problem)
        *MP_PUSH(symbolizer->warnings) = file->problem;
    file->problem = NULL;
}

static struct known_object *first_by(struct known_kin **table, const char *key,
                                     struct known_object *newcomer)
{
    struct known_kin *kin;
    HASH_FIND_STR(*table, key, kin);
    if (!kin) {
        kin = mp_allocate(1, sizeof *kin);
        kin->first = newcomer;
        HASH_ADD_KEYPTR(hh, *table, key, strlen(key), kin);
    }
    return kin->first;
}

static const char *lineage_of(struct mp_symbolizer *symbolizer, struct known_object *object)
{
    const struct mp_object_file *file = object->file;
    struct known_object *rebuilt = first_by(&symbolizer->by_path, file->path, object);
    struct known_object *copied =
        *file->build_id ? first_by(&symbolizer->by_build, file->build_id, object) : object;
    const struct known_object *first = copied->rank < rebuilt->rank ? copied : rebuilt;
    return first == object ? object->identity : first->lineage;
}

static struct known_object *find_object(struct mp_symbolizer *symbolizer,
                                        struct mp_object_address at)
{
    if (!at.path)
        return NULL;
    /* Most frames are in the same object as the one before. */
    const struct mp_object_file *latest = symbolizer->latest ? symbolizer->latest->file : NULL;
    if (latest && *at.build_id && !strcmp(latest->build_id, at.build_id) &&
        !strcmp(latest->path, at.path))
        return symbolizer->latest;
    char *identity = *at.build_id
                         ? mp_sprintf("%s %s", at.build_id, at.path)
                         : mp_sprintf("@%" PRIu64 " %" PRIu64 " %" PRIu64 " %s", at.marks.size,
                                      at.marks.modified_ns, at.marks.ended_ns, at.path);
    struct known_object *object;
    HASH_FIND_STR(symbolizer->objects, identity, object);
    if (object) {
        free(identity);
        return symbolizer->latest = object;
    }
    object = mp_allocate(1, sizeof *object);
    object->identity = identity;
    object->rank = HASH_COUNT(symbolizer->objects);
    object->file = mp_object_file_open(at, symbolizer->sysroot);
    object->lineage = lineage_of(symbolizer, object);
    take_problem(symbolizer, object->file);
    HASH_ADD_KEYPTR(hh, symbolizer->objects, identity, strlen(identity), object);
    return object;
}

/* Leaves out the symbol's version, and what the compiler adds to the parts of a function. */
static const char *readable(struct mp_symbolizer *symbolizer, const char *symbol)
{
    static const char *const suffixes[] = {"@",      ".cold",      ".part.",      ".isra.",
                                           ".llvm.", ".lto_priv.", ".constprop.", ".localalias"};
    char *bare = mp_strdup(symbol);
    for (size_t i = 0; i < MP_COUNT(suffixes); i++) {
        char *suffix = strstr(bare + (*bare != 0), suffixes[i]);
        if (suffix && (*suffix == '@' || !strstr(suffix, "$")))
            *suffix = 0;
    }
    char *demangled = mp_demangle_qualified(bare);
    if (demangled)
        free(bare);
    return keep(symbolizer, demangled ? demangled : bare);
}

/* A return address follows its call, and may already lie in the next line or function. */
static uint64_t call_before(uint64_t return_address)
{
    return return_address - 1;
}

static const struct mp_range *symbol_round(struct place place)
{
    return place.object
               ? mp_object_file_symbol(place.object->file, call_before(place.address), true)
               : NULL;
}

static size_t read_source(struct mp_symbolizer *symbolizer, struct place place,
                          const struct mp_range *symbol,
                          struct mp_source_frame frames[MP_DEEPEST_INLINING])
{
    struct known_object *object = place.object;
    if (!object)
        return 0;
    if (!object->source) {
        object->source = mp_source_index_new(
            mp_object_file_dwarf(object->file, &object->source_shift), &object->file->search);
        take_problem(symbolizer, object->file);
    }
    return mp_source_frames(object->source, call_before(place.address) + object->source_shift,
                            symbol ? symbol->start + object->source_shift : 0, frames);
}

static const char *name_of(struct mp_symbolizer *symbolizer, const struct mp_named_frame *frame,
                           const struct mp_source_frame *source)
{
    /* glibc's linkage names are internal aliases such as __GI_fopen. */
    bool is_alias = frame->inlined && frame->symbol && !strncmp(frame->symbol, "__GI_", 5);
    if (frame->symbol && !is_alias)
        return readable(symbolizer, frame->symbol);
    if (source->name)
        return source->name;
    return keep(symbolizer, mp_sprintf("%s+0x%" PRIx64, frame->object, frame->address));
}

/* The line may be an inlined function's, so it is not given as this one's. */
static void do_without_dwo(struct mp_symbolizer *symbolizer, struct known_object *object,
                           struct mp_named_frame *frame, const char *dwo)
{
    if (frame->file)
        frame->origin = keep(symbolizer, mp_sprintf("%s:%u", basename(frame->file), frame->line));
    frame->file = NULL;
    frame->line = 0;
    if (!object->warned_of_dwo)
        *MP_PUSH(symbolizer->warnings) = mp_sprintf(
            "%s has part of its debug information in %s, and neither that nor %s.dwp is there or "
            "matches; \"code of\" marks the lines that may be those of inlined functions",
            object->file->path, dwo, object->file->name);
    object->warned_of_dwo = true;
}

static void warn_of_folding(struct mp_symbolizer *symbolizer, struct known_object *object,
                            const struct mp_range *symbol, const struct mp_named_frame *frame)
{
    if (object->warned_of_folding || frame->shim)
        return;
    const char *other = mp_folded_with(&object->file->code, symbol, frame);
    if (!other)
        return;
    *MP_PUSH(symbolizer->warnings) =
        mp_sprintf("%s has one copy of the code for identical functions, so their calls are shown "
                   "under one name: those from %s, for one, under %s",
                   object->file->path, readable(symbolizer, other), frame->name);
    object->warned_of_folding = true;
}

static struct mp_namesake namesake_of(struct mp_symbolizer *symbolizer,
                                      const struct known_object *object,
                                      const struct mp_range *symbol,
                                      const struct mp_named_frame *frame)
{
    struct mp_namesake is = {.name = frame->has_name ? frame->name : frame->object,
                             .file = frame->file ? frame->file : "",
                             .object = "",
                             .build = "",
                             .instance = "",
                             .family = ""};
    if (!object)
        return is;
    is.object = object->file->path;
    is.build = *object->file->build_id ? object->file->build_id : object->identity;
    if (!frame->inlined)
        is.start = symbol ? symbol->start : UINT64_MAX;
    char *hash = frame->symbol ? mp_rust_hash(frame->symbol) : NULL;
    if (hash) {
        is.instance = keep(symbolizer, hash);
    } else if (symbol && !frame->inlined && !frame->file) {
        /* Clones and overloads have other symbols, and go by one name. */
        is.family = symbol->value;
        is.instance = keep(symbolizer, mp_sprintf("0x%" PRIx64, symbol->start));
    }
    return is;
}

static void add_frames(struct mp_symbolizer *symbolizer, struct known_stack *known,
                       struct place place)
{
    struct mp_source_frame sources[MP_DEEPEST_INLINING];
    sources[0] = (struct mp_source_frame){0};
    const struct mp_range *symbol = symbol_round(place);
    size_t count = read_source(symbolizer, place, symbol, sources);
    count += count == 0;
    known->frames = mp_reallocate(known->frames, known->stack.count + count, sizeof *known->frames);
    for (size_t i = 0; i < count; i++) {
        struct mp_named_frame *frame = &known->frames[known->stack.count++];
        *frame =
            (struct mp_named_frame){.file = sources[i].file,
                                    .line = sources[i].line,
                                    .object = place.object ? place.object->file->name : "generated",
                                    .address = place.address,
                                    .inlined = i + 1 < count};
        bool has_symbol = symbol && !frame->inlined;
        frame->symbol =
            has_symbol && mp_symbol_names(&place.object->file->code, symbol, &sources[i])
                ? symbol->value
                : sources[i].linkage_name;
        frame->name = name_of(symbolizer, frame, &sources[i]);
        frame->has_name = frame->symbol || sources[i].name;
        if (place.object && sources[i].lacks)
            do_without_dwo(symbolizer, place.object, frame, sources[i].lacks);
        frame->shim = mp_frame_is_shim(frame);
        frame->owner = mp_frame_owner(frame);
        frame->lineage = place.object ? place.object->lineage : "";
        frame->namesake = namesake_of(symbolizer, place.object, symbol, frame);
        if (has_symbol)
            warn_of_folding(symbolizer, place.object, symbol, frame);
    }
}

static struct mp_namesake site_of(struct mp_symbolizer *symbolizer, struct mp_named_frame frame)
{
    frame.site = (struct mp_distinction){0};
    frame.namesake.name = keep(symbolizer, mp_frame_describe(&frame));
    return frame.namesake;
}

static void label_stack(struct mp_symbolizer *symbolizer, struct known_stack *known,
                        struct mp_needs *label_needs, struct mp_needs *site_needs)
{
    for (size_t i = 0; i < known->stack.count; i++) {
        struct mp_named_frame *frame = &known->frames[i];
        if (site_needs) {
            struct mp_namesake site = site_of(symbolizer, *frame);
            frame->site = mp_distinction_of(site_needs, &site);
        }
        struct mp_distinction distinction = mp_distinction_of(label_needs, &frame->namesake);
        frame->label = keep(symbolizer, mp_frame_label(frame, distinction));
        frame->lasting_label = keep(symbolizer, mp_frame_lasting_label(frame, distinction));
    }
    known->stack.key = keep(symbolizer, mp_stack_key(&known->stack, known->is_chain));
}

static void describe_stack(struct mp_symbolizer *symbolizer, struct known_stack *known)
{
    struct mp_stack *stack = &known->stack;
    stack->frames = known->frames;
    while (stack->caller + 1 < stack->count && stack->frames[stack->caller].shim)
        stack->caller++;
    label_stack(symbolizer, known, NULL, NULL);
    stack->identity = keep(symbolizer, mp_stack_identity(stack, stack->key));
}

void mp_symbolizer_compare(struct mp_symbolizer *symbolizer, const struct mp_stack *const *stacks,
                           size_t count)
{
    mp_namesakes functions = {0}, sites = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < stacks[i]->count; j++) {
            const struct mp_named_frame *frame = &stacks[i]->frames[j];
            if (frame->shim || !frame->namesake.name)
                continue;
            *MP_PUSH(functions) = frame->namesake;
            *MP_PUSH(sites) = site_of(symbolizer, *frame);
        }
    }
    mp_compare_namesakes(&symbolizer->label_needs, &functions);
    mp_compare_namesakes(&symbolizer->site_needs, &sites);
}

void mp_symbolizer_relabel(struct mp_symbolizer *symbolizer)
{
    if (symbolizer->label_needs || symbolizer->site_needs)
        for (struct known_stack *known = symbolizer->stacks; known; known = known->hh.next)
            label_stack(symbolizer, known, symbolizer->label_needs, symbolizer->site_needs);
}

void mp_symbolizer_label(struct mp_symbolizer *symbolizer)
{
    MP_VECTOR(const struct mp_stack *) stacks = {0};
    for (const struct known_stack *known = symbolizer->stacks; known; known = known->hh.next)
        *MP_PUSH(stacks) = &known->stack;
    mp_symbolizer_compare(symbolizer, stacks.items, stacks.count);
    mp_symbolizer_relabel(symbolizer);
    free(stacks.items);
}

static const struct mp_named_frame unknown_frame = {
    .name = "(unknown)", .label = "(unknown)", .lasting_label = "", .object = ""};
static const struct mp_stack unknown = {
    .frames = &unknown_frame, .count = 1, .key = "(unknown)", .identity = "(unknown)"};

/* A new one has no frames yet. */
static struct known_stack *find_stack(struct mp_symbolizer *symbolizer, uintptr_t view,
                                      const struct mp_object_address *returns, size_t count)
{
    size_t places_size = count * sizeof(struct place), key_size = sizeof view + places_size;
    struct known_stack *known, *fresh = mp_allocate(1, sizeof *fresh + places_size);
    fresh->view = view;
    for (size_t i = 0; i < count; i++)
        fresh->places[i] = (struct place){find_object(symbolizer, returns[i]), returns[i].address};
    const char *key = (const char *)fresh + offsetof(struct known_stack, view);
    HASH_FIND(hh, symbolizer->stacks, key, key_size, known);
    if (known) {
        free(fresh);
        return known;
    }
    fresh->is_chain = count > 1;
    HASH_ADD_KEYPTR(hh, symbolizer->stacks, key, key_size, fresh);
    return fresh;
}

static void hide_all_but_own(struct known_stack *known)
{
    size_t count = known->stack.count;
    const struct mp_named_frame **frames = mp_allocate(count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        frames[i] = &known->frames[i];
    size_t origin = mp_origin_among(frames, count);
    for (size_t i = 0; i < count && frames[origin]->owner == MP_OWNER_USER; i++)
        known->frames[i].shim = i < origin || frames[i]->owner != MP_OWNER_USER;
    free(frames);
}

static const struct mp_stack *symbolize(struct mp_symbolizer *symbolizer, uintptr_t view,
                                        const struct mp_object_address *returns, size_t count)
{
    if (count == 0)
        return &unknown;
    struct known_stack *known = find_stack(symbolizer, view, returns, count);
    if (known->frames)
        return &known->stack;
    for (size_t i = 0; i < count; i++)
        add_frames(symbolizer, known, known->places[i]);
    if (view == AS_OWN)
        hide_all_but_own(known);
    describe_stack(symbolizer, known);
    return &known->stack;
}

const struct mp_stack *mp_symbolize(struct mp_symbolizer *symbolizer,
                                    const struct mp_object_address *returns, size_t count)
{
    return symbolize(symbolizer, AS_CALLED, returns, count);
}

const struct mp_stack *mp_symbolize_own(struct mp_symbolizer *symbolizer,
                                        const struct mp_object_address *returns, size_t count)
{
    return symbolize(symbolizer, AS_OWN, returns, count);
}

const struct mp_stack *mp_symbolize_line(struct mp_symbolizer *symbolizer,
                                         const struct mp_named_frame *frame)
{
    if (frame == &unknown_frame)
        return &unknown;
    struct known_stack *known = find_stack(symbolizer, (uintptr_t)frame, NULL, 0);
    if (known->frames)
        return &known->stack;
    known->frames = mp_allocate(1, sizeof *frame);
    known->frames[known->stack.count++] = *frame;
    known->frames->shim &= frame->owner != MP_OWNER_USER;
    describe_stack(symbolizer, known);
    return &known->stack;
}

const char *mp_symbolize_function(struct mp_symbolizer *symbolizer, struct mp_object_address at)
{
    const struct mp_range *symbol =
        symbol_round((struct place){find_object(symbolizer, at), at.address});
    return symbol ? readable(symbolizer, symbol->value) : NULL;
}

const char *mp_symbolize_data(struct mp_symbolizer *symbolizer, struct mp_object_address at)
{
    struct known_object *object = find_object(symbolizer, at);
    const struct mp_range *range =
        object ? mp_object_file_symbol(object->file, at.address, false) : NULL;
    if (!range)
        return NULL;
    const char *name = readable(symbolizer, range->value);
    if (at.address == range->start)
        return name;
    return keep(symbolizer, mp_sprintf("%s+0x%" PRIx64, name, at.address - range->start));
}

const char *mp_symbolizer_sysroot(const struct mp_symbolizer *symbolizer)
{
    return symbolizer->sysroot;
}

const char *mp_symbolizer_warning(const struct mp_symbolizer *symbolizer, size_t index)
{
    return index < symbolizer->warnings.count ? symbolizer->warnings.items[index] : NULL;
}
