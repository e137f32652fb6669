/* The second pass: parser.c walks a section's lines, and *_records.c build it from them. */
#pragma once

#include "dump/fields.h"

enum mp_id_kind {
    MP_ID_COUNTER,
    MP_ID_MODULE,
    MP_ID_FUNCTION,
    MP_ID_SITE,
    MP_ID_LOCK,
    MP_ID_STACK,
    MP_ID_KINDS
};

struct mp_parser {
    struct mp_lines lines;
    struct mp_fields fields;
    /* Hold all that the section points to; `room` bytes are left at `unused`. */
    mp_strings chunks;
    char *unused;
    size_t room;

    struct mp_definition *definitions[MP_ID_KINDS];
    struct mp_section section;

    /* Where the next member of each list is linked in; NULL while the list has no owner. */
    struct {
        struct mp_dump_counter **counter;
        struct mp_dump_remark **note, **unresolved;
        struct mp_dump_module **module;
        struct mp_dump_function **function;
        struct mp_dump_site **site;
        struct mp_dump_full_stack **full_stack;
        struct mp_dump_lock **lock;
        struct mp_dump_blame **blame;
        struct mp_dump_thread **thread;
        struct mp_dump_skipped **skipped;
        struct mp_dump_row **row;
        struct mp_dump_event **event;
        struct mp_dump_origin **origin;
        struct mp_dump_call **recent, **inner;
        struct mp_dump_open **open;
        struct mp_dump_held **held;
        struct mp_dump_interval **interval;
        struct mp_dump_slow **slow;
        struct mp_dump_blocks **blocks;
        struct mp_dump_point **point;
    } tail;

    /* What a `time` or `hold` record would fill, and what `buckets` add to. */
    struct mp_dump_thread *thread; /* the latest */
    struct mp_dump_histogram *time, *hold, *histogram;
    MP_VECTOR(struct mp_dump_bucket) buckets;
    struct mp_dump_stack last_stack; /* of the latest `stack` record */
    bool in_unknown; /* the last record was a later release's, and so are its buckets */
};

struct mp_record_kind {
    const char *keyword;
    void (*read)(struct mp_parser *parser);
    bool has_bare_values;
};

/* The commonest first, up to a NULL keyword. `buckets` and `end` are the parser's own. */
extern const struct mp_record_kind mp_call_records[], mp_process_records[], mp_order_records[],
    mp_heap_records[];
void mp_read_process(struct mp_parser *parser);

/* Whether a line is one that only sections have. */
bool mp_is_record(const char *line);
/* For a line of no known kind: fails unless it could be a later release's. */
void mp_expect_keyword(struct mp_lines *lines);

/* Zeroed memory, and a copy of a string, that last as long as the section. */
void *mp_parser_new(struct mp_parser *parser, size_t size);
const char *mp_parser_keep(struct mp_parser *parser, const char *text, bool repair);

/* Files `record` under the line's `id`. */
void mp_parser_define(struct mp_parser *parser, enum mp_id_kind kind, void *record);
/* Fails and returns NULL if there is none; but for modules, sites, stacks and locks, 0 means none.
 */
void *mp_parser_lookup(struct mp_parser *parser, enum mp_id_kind kind, uint64_t id);
