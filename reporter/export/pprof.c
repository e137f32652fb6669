#include "base/text.h"
#include "common/text.h"
#include "export/formats.h"
#include "export/protobuf.h"
#include "model/namesakes.h"
#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <math.h>
#include <zlib.h>

/* The field numbers of pprof's profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14
};
enum { ID = 1 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE };
enum { MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_SYMBOL, FUNCTION_FILE };

struct entry {
    uint64_t id;
    UT_hash_handle hh;
    char key[];
};

struct known_frame {
    const struct mp_named_frame *frame;
    uint64_t location;
    UT_hash_handle hh;
};

static const struct {
    const char *name, *unit;
} heap_types[] = {{"alloc_objects", "count"},
                  {"alloc_space", "bytes"},
                  {"inuse_objects", "count"},
                  {"inuse_space", "bytes"}};

struct builder {
    mp_protobuf profile;
    struct entry *strings, *mappings, *functions, *locations;
    MP_VECTOR(const char *) events;
    struct known_frame *frames;
    bool has_heap;
};

/* Gives keys the ids 1, 2, 3... Returns whether this one is new. Frees it. */
static bool intern(struct entry **table, char *key, uint64_t *id)
{
    struct entry *entry;
    HASH_FIND_STR(*table, key, entry);
    bool fresh = !entry;
    if (fresh) {
        entry = mp_allocate(1, sizeof *entry + strlen(key) + 1);
        entry->id = HASH_COUNT(*table) + 1;
        memcpy(entry->key, key, strlen(key));
        HASH_ADD_STR(*table, key, entry);
    }
    free(key);
    *id = entry->id;
    return fresh;
}

static uint64_t string_index(struct builder *builder, const char *text)
{
    char *safe = mp_terminal_safe(text ? text : ""); /* pprof prints them as they are */
    uint64_t id;
    if (intern(&builder->strings, mp_strdup(safe), &id))
        mp_protobuf_bytes(&builder->profile, PROFILE_STRING, safe, strlen(safe));
    free(safe);
    return id - 1;
}

static uint64_t mapping_id(struct builder *builder, const char *object)
{
    uint64_t id;
    if (intern(&builder->mappings, mp_strdup(object), &id)) {
        mp_protobuf mapping = {0};
        mp_protobuf_number(&mapping, ID, id);
        mp_protobuf_number(&mapping, MAPPING_FILE, string_index(builder, object));
        /* Without these four, pprof looks for the binary. */
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            mp_protobuf_number(&mapping, field, true);
        mp_protobuf_nest(&builder->profile, PROFILE_MAPPING, mapping);
    }
    return id;
}

static uint64_t function_id(struct builder *builder, const struct mp_named_frame *frame)
{
    uint64_t id;
    if (intern(&builder->functions,
               mp_sprintf("%s\n%s", frame->label, frame->file ? frame->file : ""), &id)) {
        mp_protobuf function = {0};
        mp_protobuf_number(&function, ID, id);
        mp_protobuf_number(&function, FUNCTION_NAME, string_index(builder, frame->label));
        mp_protobuf_number(&function, FUNCTION_SYMBOL, string_index(builder, frame->symbol));
        mp_protobuf_number(&function, FUNCTION_FILE, string_index(builder, frame->file));
        mp_protobuf_nest(&builder->profile, PROFILE_FUNCTION, function);
    }
    return id;
}

/* One return address: a frame, after those that are inlined into it. */
static uint64_t location_id(struct builder *builder, const struct mp_named_frame *frames,
                            size_t count)
{
    uint64_t mapping = mapping_id(builder, frames->object), id;
    char *key = mp_sprintf("%" PRIu64, mapping);
    mp_protobuf location = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t function = function_id(builder, &frames[i]);
        mp_append(&key, " %" PRIu64 ":%u", function, frames[i].line);
        mp_protobuf line = {0};
        mp_protobuf_number(&line, LINE_FUNCTION, function);
        mp_protobuf_number(&line, LINE_NUMBER, frames[i].line);
        mp_protobuf_nest(&location, LOCATION_LINE, line);
    }
    if (intern(&builder->locations, key, &id)) {
        mp_protobuf_number(&location, ID, id);
        mp_protobuf_number(&location, LOCATION_MAPPING, mapping);
        mp_protobuf_bytes(&builder->profile, PROFILE_LOCATION, location.items, location.count);
    }
    free(location.items);
    return id;
}

/* The heap's stacks are many, and share their frames. */
static uint64_t location_of_frame(struct builder *builder, const struct mp_named_frame *frame)
{
    struct known_frame *known;
    HASH_FIND_PTR(builder->frames, &frame, known);
    if (!known) {
        known = mp_allocate(1, sizeof *known);
        known->frame = frame;
        known->location = location_id(builder, frame, 1);
        HASH_ADD_PTR(builder->frames, frame, known);
    }
    return known->location;
}

static void add_zeros(mp_protobuf *sample, size_t count)
{
    while (count--)
        mp_protobuf_number(sample, SAMPLE_VALUE, 0);
}

static void add_site(struct builder *builder, const struct mp_heap_place *site)
{
    mp_protobuf sample = {0};
    for (size_t i = 0; i < site->count; i++)
        mp_protobuf_number(&sample, SAMPLE_LOCATION, location_of_frame(builder, site->frames[i]));
    add_zeros(&sample, builder->events.count + 2); /* and calls and delay */
    const struct mp_heap_figures *figures = &site->figures;
    const double values[MP_COUNT(heap_types)] = {figures->allocated.blocks,
                                                 figures->allocated.bytes, figures->live.blocks,
                                                 figures->live.bytes};
    for (size_t i = 0; i < MP_COUNT(values); i++)
        mp_protobuf_number(&sample, SAMPLE_VALUE, mp_round_count(values[i]));
    mp_protobuf_nest(&builder->profile, PROFILE_SAMPLE, sample);
}

static void add_comment(struct builder *builder, const char *text)
{
    mp_protobuf_number(&builder->profile, PROFILE_COMMENT, string_index(builder, text));
}

static void add_heap(struct builder *builder, const struct mp_heap *heap)
{
    MP_EACH (site, heap->of[MP_OF_HEAP].sites)
        add_site(builder, *site);
    if (heap->of[MP_OF_HEAP].is_estimated)
        add_comment(
            builder,
            "The heap's values are estimates from samples: 'monitorprof heap' gives their errors.");
    MP_EACH (note, heap->notes)
        add_comment(builder, note->text);
}

static void add_sample(struct builder *builder, const struct mp_measured *function,
                       const struct mp_by_row *caller)
{
    mp_protobuf sample = {0};
    char *label = mp_function_label(function);
    struct mp_named_frame leaf = {
        .label = label, .symbol = function->name, .object = function->object};
    mp_protobuf_number(&sample, SAMPLE_LOCATION, location_id(builder, &leaf, 1));
    free(label);
    struct mp_named_frame unplaced = {.label = caller->key, .object = ""};
    const struct mp_stack *stack =
        caller->stack ? caller->stack : &(struct mp_stack){.frames = &unplaced, .count = 1};
    for (size_t first = 0, i = 0; i < stack->count; i++) {
        if (stack->frames[i].inlined && i + 1 < stack->count)
            continue;
        mp_protobuf_number(&sample, SAMPLE_LOCATION,
                           location_id(builder, &stack->frames[first], i + 1 - first));
        first = i + 1;
    }
    mp_protobuf_number(&sample, SAMPLE_VALUE, mp_stats_calls(&caller->stats));
    MP_EACH (name, builder->events) {
        const struct mp_event_stats *event = mp_stats_event(&caller->stats, *name);
        mp_protobuf_number(&sample, SAMPLE_VALUE, event ? mp_round_count(event->values.sum) : 0);
    }
    mp_protobuf_number(&sample, SAMPLE_VALUE,
                       mp_round_count(fmax(mp_stats_best_ns(&caller->stats, MP_SELF), 0)));
    add_zeros(&sample, builder->has_heap ? MP_COUNT(heap_types) : 0);
    mp_protobuf_nest(&builder->profile, PROFILE_SAMPLE, sample);
}

static void add_type(struct builder *builder, const char *name, const char *unit)
{
    mp_protobuf type = {0};
    mp_protobuf_number(&type, TYPE_NAME, string_index(builder, name));
    mp_protobuf_number(&type, TYPE_UNIT, string_index(builder, unit));
    mp_protobuf_nest(&builder->profile, PROFILE_SAMPLE_TYPE, type);
}

static void add_types(struct builder *builder, const struct mp_profile *profile)
{
    add_type(builder, "calls", "count");
    struct entry *seen = NULL;
    MP_EACH (function, profile->functions) {
        MP_EACH (event, (*function)->stats.events) {
            if (event->values.count && intern(&seen, mp_strdup(event->name), &(uint64_t){0})) {
                *MP_PUSH(builder->events) = event->name;
                add_type(builder, event->name, "count");
            }
        }
    }
    MP_FREE_TABLE(seen);
    add_type(builder, "delay", "nanoseconds");
    mp_protobuf_number(&builder->profile, PROFILE_DEFAULT_TYPE, string_index(builder, "delay"));
    /* Last, so that the others keep their numbers. */
    for (size_t i = 0; builder->has_heap && i < MP_COUNT(heap_types); i++)
        add_type(builder, heap_types[i].name, heap_types[i].unit);
}

static void write_gzip(FILE *out, const mp_protobuf *message)
{
    enum { GZIP_WINDOW = 31, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = message->items, .avail_in = message->count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        mp_out_of_memory();
    for (int status = Z_OK; status == Z_OK;) {
        uint8_t chunk[BUFSIZ];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

void mp_export_pprof(FILE *out, const struct mp_profile *profile, const struct mp_heap *heap)
{
    struct builder builder = {.has_heap = heap->of[MP_OF_HEAP].is_measured};
    string_index(&builder, ""); /* must be the first */
    add_types(&builder, profile);
    if (profile->processes.count) {
        const struct mp_process *first = profile->processes.items;
        mapping_id(&builder, first->command.count ? mp_base_name(first->command.items[0]) : "");
        mp_protobuf_number(&builder.profile, PROFILE_TIME, first->started_ns);
    }
    mp_protobuf_number(&builder.profile, PROFILE_DURATION, mp_round_count(profile->recorded_ns));
    MP_EACH (function, profile->functions)
        MP_EACH (caller, (*function)->by[MP_BY_CALLER].groups)
            add_sample(&builder, *function, *caller);
    if (builder.has_heap)
        add_heap(&builder, heap);
    write_gzip(out, &builder.profile);

    free(builder.profile.items);
    free(builder.events.items);
    MP_FREE_TABLE(builder.strings);
    MP_FREE_TABLE(builder.mappings);
    MP_FREE_TABLE(builder.functions);
    MP_FREE_TABLE(builder.locations);
    MP_FREE_TABLE(builder.frames);
}
