#include "dump/parser.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "common/text.h"
#include "dump/identities.h"
#include "profile/buckets.h"

#include <inttypes.h>

enum { CHUNK = 32 << 10 };

struct mp_definition {
    uint64_t id;
    void *record;
    UT_hash_handle hh;
};

static const char *const id_names[MP_ID_KINDS] = {"counter", "module", "function",
                                                  "site",    "lock",   "stack"};

void *mp_parser_new(struct mp_parser *parser, size_t size)
{
    size = (MP_MAX(size, 1) + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    if (size > parser->room) {
        parser->room = MP_MAX(size, (size_t)CHUNK);
        parser->unused = *MP_PUSH(parser->chunks) = mp_allocate(parser->room, 1);
    }
    parser->room -= size;
    parser->unused += size;
    return parser->unused - size;
}

static void *keep_copy(struct mp_parser *parser, const void *from, size_t size)
{
    return memcpy(mp_parser_new(parser, size), from, size);
}

const char *mp_parser_keep(struct mp_parser *parser, const char *text, bool repair)
{
    const char *byte = text;
    while (*byte && !(*byte & 0x80))
        byte++;
    char *repaired = repair && *byte ? mp_utf8_repair(text) : NULL;
    text = repaired ? repaired : text;
    const char *copy = keep_copy(parser, text, strlen(text) + 1);
    free(repaired);
    return copy;
}

static struct mp_definition *find(const struct mp_parser *parser, enum mp_id_kind kind, uint64_t id)
{
    struct mp_definition *definition;
    HASH_FIND_BYHASHVALUE(hh, parser->definitions[kind], &id, sizeof id, mp_hash_word(id, 32),
                          definition);
    return definition;
}

void mp_parser_define(struct mp_parser *parser, enum mp_id_kind kind, void *record)
{
    uint64_t id = mp_field_number(&parser->fields, "id");
    if (find(parser, kind, id))
        mp_lines_fail(&parser->lines, "damaged: %s %" PRIu64 " is defined twice", id_names[kind],
                      id);
    struct mp_definition *definition = mp_parser_new(parser, sizeof *definition);
    definition->id = id;
    definition->record = record;
    HASH_ADD_BYHASHVALUE(hh, parser->definitions[kind], id, sizeof id, mp_hash_word(id, 32),
                         definition);
}

void *mp_parser_lookup(struct mp_parser *parser, enum mp_id_kind kind, uint64_t id)
{
    if (!id && kind != MP_ID_FUNCTION && kind != MP_ID_COUNTER)
        return NULL;
    const struct mp_definition *definition = find(parser, kind, id);
    if (!definition)
        mp_lines_fail(&parser->lines, "damaged: %s %" PRIu64 " is not defined", id_names[kind], id);
    return definition ? definition->record : NULL;
}

static void read_buckets(struct mp_parser *parser, const char *text)
{
    struct mp_dump_histogram *histogram = parser->histogram;
    if (!histogram) {
        mp_lines_fail(&parser->lines, "damaged: these buckets follow no distribution");
        return;
    }
    uint32_t span = histogram->coarse ? MP_COARSE_WIDTH : 1;
    for (uint64_t pair[2]; *text; text = mp_skip_blanks(text)) {
        if (!(text = mp_read_numbers(&parser->lines, text, pair, 2)))
            return;
        uint32_t index = mp_bucket_of(pair[0]) & ~(span - 1);
        size_t count = parser->buckets.count;
        if (count && index <= parser->buckets.items[count - 1].index)
            mp_lines_fail(&parser->lines, "damaged: the buckets are not in rising order");
        if (__builtin_add_overflow(histogram->count, pair[1], &histogram->count))
            mp_lines_fail(&parser->lines, "damaged: the buckets add up to more than 64 bits hold");
        if (pair[1])
            *MP_PUSH(parser->buckets) = (struct mp_dump_bucket){index, pair[1]};
    }
}

static void close_histogram(struct mp_parser *parser)
{
    struct mp_dump_histogram *histogram = parser->histogram;
    size_t count = parser->buckets.count;
    parser->histogram = NULL;
    parser->buckets.count = 0;
    if (!histogram || !count)
        return;
    const struct mp_dump_bucket *buckets = parser->buckets.items;
    histogram->buckets = keep_copy(parser, buckets, count * sizeof *buckets);
    histogram->bucket_count = count;
    /* A process read or killed in mid-call may have a call in a bucket and not yet in these. */
    uint32_t first = buckets[0].index + (histogram->coarse ? MP_COARSE_WIDTH - 1 : 0);
    if (first < MP_BUCKETS - 1)
        histogram->min = MP_MIN(histogram->min, mp_bucket_highest(first));
    histogram->max = MP_MAX(histogram->max, mp_bucket_lowest(buckets[count - 1].index));
    histogram->max = MP_MAX(histogram->max, histogram->min);
}

static const struct mp_record_kind *find_in(const struct mp_record_kind *kind, const char *line)
{
    while (kind->keyword && !mp_after_keyword(line, kind->keyword))
        kind++;
    return kind->keyword ? kind : NULL;
}

static const struct mp_record_kind *find_record(const char *line)
{
    const struct mp_record_kind *kind = find_in(mp_call_records, line);
    kind = kind ? kind : find_in(mp_process_records, line);
    kind = kind ? kind : find_in(mp_heap_records, line);
    return kind ? kind : find_in(mp_order_records, line);
}

bool mp_is_record(const char *line)
{
    return mp_after_keyword(line, "buckets") || find_record(line);
}

/* The check ignores line breaks, so the tail of a wrapped line must not pass for a new record. */
void mp_expect_keyword(struct mp_lines *lines)
{
    const char *text = lines->text;
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_-0123456789");
    if (*text < 'a' || (unsigned char)text[length] > ' ')
        mp_lines_fail(lines, "damaged: '%.40s' is not a record; was a line wrapped?", text);
}

static void read_line(struct mp_parser *parser)
{
    char *text = parser->lines.text;
    const char *buckets = mp_after_keyword(text, "buckets");
    if (buckets) {
        if (!parser->in_unknown)
            read_buckets(parser, buckets);
        return;
    }
    close_histogram(parser);
    const struct mp_record_kind *kind = find_record(text);
    parser->in_unknown = !kind;
    if (!kind) {
        mp_expect_keyword(&parser->lines);
        return;
    }
    mp_fields_split(&parser->fields, text + strlen(kind->keyword));
    if (parser->fields.bare.count && !kind->has_bare_values)
        mp_lines_fail(&parser->lines, "damaged: '%.40s' has no place in a '%s' record",
                      parser->fields.bare.items[0].value, kind->keyword);
    kind->read(parser);
}

/* These lines are most of a dump, and the section's check has vouched for them. */
static bool is_unwanted(const struct mp_lines *lines, const struct mp_section *section)
{
    return (lines->reader->keep_text && mp_after_keyword(lines->text, "buckets")) ||
           (lines->reader->skip_rings && !section->has_barrier &&
            mp_after_keyword(lines->text, "recent"));
}

static void copy_line(const struct mp_lines *lines, FILE *copy)
{
    if (copy) {
        fwrite_unlocked(lines->text, 1, lines->length, copy);
        fputc_unlocked('\n', copy);
    }
}

/* From the `process` line, which is current, to the `end` line. `copy` may be NULL. */
static void read_lines(struct mp_parser *parser, const struct mp_dump_entry *entry, FILE *copy)
{
    struct mp_lines *lines = &parser->lines;
    char *rest = mp_after_keyword(lines->text, "process");
    copy_line(lines, copy);
    mp_fields_split(&parser->fields, rest ? rest : lines->text + lines->length);
    mp_read_process(parser);
    bool ended = false, sound = !entry || !entry->damaged;
    while (!ended && (!entry || entry->image == parser->section.image) && mp_lines_next(lines)) {
        copy_line(lines, copy);
        ended = mp_after_keyword(lines->text, "end");
        if (!ended && !(sound && is_unwanted(lines, &parser->section)))
            read_line(parser);
    }
    close_histogram(parser);
    if (!ended)
        mp_lines_fail(lines, "the file was replaced while it was being read");
    else if (entry && entry->damaged)
        mp_lines_fail(lines, "damaged: the section from line %zu does not match its check",
                      entry->line);
    else if (!parser->section.clock.hz)
        mp_lines_fail(lines, "damaged: the section has no clock rate");
}

static void read_section(struct mp_parser *parser, const struct mp_dump_entry *entry)
{
    struct mp_dump_reader *reader = parser->lines.reader;
    char *text = NULL;
    size_t length;
    FILE *copy = reader->keep_text ? open_memstream(&text, &length) : NULL;
    parser->time = parser->hold = NULL;
    parser->in_unknown = false;
    parser->last_stack.count = 0;

    read_lines(parser, entry, copy);
    if (reader->keep_text && (!copy || ferror(copy) || fclose(copy)))
        mp_out_of_memory();
    parser->section.source = reader->name;
    parser->section.text = text;
    if (!reader->error) {
        mp_identify_functions(parser);
        reader->visit(reader->context, &parser->section);
    }

    free(text);
    for (int kind = 0; kind < MP_ID_KINDS; kind++)
        HASH_CLEAR(hh, parser->definitions[kind]);
    mp_strings_free(&parser->chunks);
    parser->room = 0;
}

static void start(struct mp_parser *parser, struct mp_dump_reader *reader, FILE *in)
{
    *parser = (struct mp_parser){.lines = {.reader = reader, .in = in}};
    parser->fields.lines = &parser->lines;
}

static int finish(struct mp_parser *parser)
{
    free(parser->buckets.items);
    mp_fields_free(&parser->fields);
    return mp_lines_finish(&parser->lines);
}

int mp_dump_read_text(struct mp_dump_reader *reader, const char *text)
{
    FILE *in = fmemopen((char *)text, strlen(text), "r");
    if (!in)
        mp_out_of_memory();
    struct mp_parser parser;
    start(&parser, reader, in);
    if (mp_lines_next(&parser.lines))
        read_section(&parser, NULL);
    fclose(in);
    return finish(&parser);
}

int mp_dump_read(struct mp_dump_reader *reader, FILE *in, const struct mp_dump_index *index)
{
    struct mp_parser parser;
    start(&parser, reader, in);
    MP_EACH (entry, index->entries) {
        if (reader->error || entry->kind != MP_ENTRY_SECTION || !entry->chosen)
            continue;
        if (index->original) {
            mp_dump_read_text(reader, entry->text);
            continue;
        }
        bool found;
        while ((found = mp_lines_next(&parser.lines)) && parser.lines.number < entry->line)
            ;
        if (found)
            read_section(&parser, entry);
        else
            mp_lines_fail(&parser.lines, "the file was replaced while it was being read");
    }
    return finish(&parser);
}
