/* The first pass: where sections start, which are whole, and which images have none. */
#include "dump/reader.h"

#include "base/hash.h"
#include "base/text.h"
#include "dump/original.h"
#include "dump/parser.h"
#include "profile/version.h"

#include <inttypes.h>

struct scan {
    struct mp_lines lines;
    struct mp_fields fields;
    struct mp_dump_index *index;
    struct mp_dump_entry *section; /* the last entry, until its `end` */
    uint32_t check;
    size_t size;
};

static struct mp_dump_entry *add_entry(struct scan *scan, enum mp_entry_kind kind)
{
    scan->section = NULL;
    struct mp_dump_entry *entry = MP_PUSH(scan->index->entries);
    entry->kind = kind;
    entry->line = scan->lines.number;
    return entry;
}

/* For lines that may have been cut. If they were not, the second pass finds the fault again. */
static bool forgive(struct scan *scan)
{
    bool failed = scan->lines.reader->error;
    free(scan->lines.reader->error);
    scan->lines.reader->error = NULL;
    return failed;
}

static void scan_header(struct scan *scan, const char *rest)
{
    uint64_t version = 0;
    const char *number = mp_after_keyword(rest, "dump");
    const char *end = number ? mp_parse_number(number, 10, &version) : NULL;
    scan->section = NULL;
    if (version > MP_DUMP_VERSION)
        mp_lines_fail(&scan->lines,
                      "a dump of version %" PRIu64 " needs a newer monitorprof; this one reads up "
                      "to version %d",
                      version, MP_DUMP_VERSION);
    else if (!version && !scan->lines.whole)
        add_entry(scan, MP_ENTRY_CUT);
    else if (end && *end == '\r')
        mp_lines_fail(&scan->lines, "lines end with CR alone; convert it with \"tr '\\r' '\\n'\"");
    else if (!version || !end || *end)
        mp_lines_fail(&scan->lines, "damaged: expected 'monitorprof dump %d'", MP_DUMP_VERSION);
}

static void scan_key(struct scan *scan)
{
    uint64_t key = mp_field_number(&scan->fields, "key");
    size_t known = scan->index->keys.count;
    if (key && (!known || scan->index->keys.items[known - 1] != key))
        *MP_PUSH(scan->index->keys) = key;
}

static void scan_attached(struct scan *scan, char *rest)
{
    mp_fields_split(&scan->fields, rest);
    scan_key(scan);
    const char *states = mp_field_text(&scan->fields, "states");
    if (states && !scan->index->states)
        scan->index->states = mp_strdup(states);
    if (!scan->lines.whole)
        forgive(scan);
}

static void scan_live(struct scan *scan, char *rest)
{
    struct mp_dump_entry *entry = add_entry(scan, MP_ENTRY_LIVE);
    entry->text = mp_sprintf("%s\n", scan->lines.text);
    mp_fields_split(&scan->fields, rest);
    entry->image = mp_field_number(&scan->fields, "image");
    entry->pid = mp_field_number(&scan->fields, "pid");
    scan_key(scan);
    const char *state = mp_field_text(&scan->fields, "state");
    if (state)
        entry->state = mp_strdup(state);
    else
        mp_lines_fail(&scan->lines, "damaged: 'live' names no state; was the line wrapped?");
    if (!scan->lines.whole && forgive(scan))
        entry->kind = MP_ENTRY_CUT;
}

static void scan_process(struct scan *scan, char *rest)
{
    struct mp_dump_entry *entry = add_entry(scan, MP_ENTRY_CUT);
    scan->section = entry;
    scan->check = mp_check_text(MP_HASH_START, scan->lines.text);
    scan->size = 0;
    mp_fields_split(&scan->fields, rest);
    entry->image = mp_field_number(&scan->fields, "image");
    entry->run = mp_field_number(&scan->fields, "run");
    const char *end = mp_field_text(&scan->fields, "end");
    entry->finished = end && strcmp(end, mp_end_name(MP_END_RUNNING)) != 0 &&
                      !mp_field_number(&scan->fields, "pooled");
    entry->detached = end && !strcmp(end, mp_end_name(MP_END_DETACH));
    forgive(scan);
}

static void scan_end(struct scan *scan, char *rest)
{
    struct mp_dump_entry *entry = scan->section;
    scan->section = NULL;
    char expected[32], padded[32];
    snprintf(expected, sizeof expected, "check=0x%" PRIx32, scan->check);
    snprintf(padded, sizeof padded, "check=0x%08" PRIx32, scan->check);
    bool broken_off = mp_after(expected, rest) || mp_after(padded, rest);
    mp_fields_split(&scan->fields, rest);
    bool agrees = mp_field_number(&scan->fields, "check") == scan->check;
    agrees &= !forgive(scan);
    if (agrees || !broken_off) {
        entry->kind = MP_ENTRY_SECTION;
        entry->damaged = !agrees;
    }
}

static void scan_inside(struct scan *scan)
{
    char *rest = mp_after_keyword(scan->lines.text, "end");
    if (rest) {
        scan_end(scan, rest);
        return;
    }
    scan->check = mp_check_text(scan->check, scan->lines.text);
    if ((rest = mp_after_keyword(scan->lines.text, "clock"))) {
        mp_fields_split(&scan->fields, rest);
        scan->section->started_ns = mp_field_number(&scan->fields, "started_ns");
        scan->section->elapsed = mp_field_number(&scan->fields, "elapsed");
        forgive(scan);
    }
    if ((scan->size += scan->lines.length) > MP_LARGEST_SECTION)
        mp_lines_fail(&scan->lines, "a section is larger than the limit of %d MiB",
                      MP_LARGEST_SECTION >> 20);
}

static void scan_outside(struct scan *scan)
{
    const char *text = scan->lines.text, *run = mp_after(text, "run id=0x");
    if (run && !scan->index->run)
        mp_parse_number(run, 16, &scan->index->run);
    if (mp_after_keyword(text, "end") || mp_is_record(text))
        mp_lines_fail(&scan->lines, "damaged: this record belongs after a 'process' line");
    else if (mp_is_original_header(text))
        mp_lines_fail(&scan->lines, "a file in the original format cannot be joined to a dump; "
                                    "name the two apart");
    else if (!scan->lines.whole)
        add_entry(scan, MP_ENTRY_CUT);
    else
        mp_expect_keyword(&scan->lines);
}

static void scan_line(struct scan *scan)
{
    char *text = scan->lines.text, *rest;
    if ((rest = mp_after_keyword(text, "process")))
        scan_process(scan, rest);
    else if ((rest = mp_after_keyword(text, "live")))
        scan_live(scan, rest);
    else if ((rest = mp_after_keyword(text, "monitorprof")))
        scan_header(scan, rest);
    else if (scan->section)
        scan_inside(scan);
    else if ((rest = mp_after_keyword(text, "attached")))
        scan_attached(scan, rest);
    else
        scan_outside(scan);
}

static void refuse_foreign(struct scan *scan, const char *why)
{
    forgive(scan);
    scan->index->foreign = true;
    mp_lines_fail(&scan->lines, "not a monitorprof dump: %s", why);
}

int mp_dump_scan(struct mp_dump_reader *reader, FILE *in, struct mp_dump_index *index)
{
    struct scan scan = {.lines = {.reader = reader, .in = in}, .index = index};
    struct mp_lines *lines = &scan.lines;
    scan.fields.lines = lines;
    bool any = mp_lines_next(lines);
    const char *rest = any ? mp_after_keyword(lines->text, "monitorprof") : NULL;
    if (rest && mp_after_keyword(rest, "dump")) {
        do
            scan_line(&scan);
        while (index->entries.count <= MP_MOST_ENTRIES && mp_lines_next(lines));
    } else if (any && mp_is_original_header(lines->text)) {
        mp_convert_original(lines, index);
    } else if (any) {
        refuse_foreign(&scan, "it starts with neither 'monitorprof dump' nor 'Processor clock:'");
    } else if (lines->binary || !reader->error) {
        refuse_foreign(&scan, lines->binary ? "it is not text" : "it is empty");
    }
    if (index->entries.count > MP_MOST_ENTRIES)
        mp_lines_fail(lines, "more than the limit of %d processes", MP_MOST_ENTRIES / 2);
    mp_fields_free(&scan.fields);
    return mp_lines_finish(lines);
}

void mp_dump_index_free(struct mp_dump_index *index)
{
    MP_EACH (entry, index->entries) {
        free(entry->state);
        free(entry->text);
    }
    free(index->entries.items);
    free(index->keys.items);
    free(index->states);
    *index = (struct mp_dump_index){0};
}
