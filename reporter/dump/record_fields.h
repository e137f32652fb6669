/* Shorthand for the files that read records, each from the fields of the current line. */
#pragma once

#include "base/compiler.h"
#include "dump/parser.h"

/* The members of a struct mp_record_kind, with and without bare values. */
#define KEYED(name) .read = read_##name, .keyword = #name
#define LISTING(name) KEYED(name), .has_bare_values = true

/* Links a zeroed member in at a list's tail, and yields it. */
#define APPEND(parser, list)                                                               \
    __extension__({                                                                        \
        __typeof__(**(parser)->tail.list) *member = mp_parser_new(parser, sizeof *member); \
        if ((parser)->tail.list)                                                           \
            *(parser)->tail.list = member;                                                 \
        else                                                                               \
            fail_out_of_place(parser);                                                     \
        (parser)->tail.list = &member->next;                                               \
        member;                                                                            \
    })

static inline void fail_out_of_place(struct mp_parser *parser)
{
    mp_lines_fail(&parser->lines, "damaged: the record that this one belongs to is missing");
}

static inline uint64_t number(struct mp_parser *parser, const char *key)
{
    return mp_field_number(&parser->fields, key);
}

static inline const char *raw(struct mp_parser *parser, const char *key)
{
    const char *value = mp_field_text(&parser->fields, key);
    return value ? value : "";
}

static inline const char *text(struct mp_parser *parser, const char *key)
{
    return mp_parser_keep(parser, raw(parser, key), true);
}

static inline bool has(struct mp_parser *parser, const char *key)
{
    return mp_field_text(&parser->fields, key);
}

static inline struct mp_dump_function *function_of(struct mp_parser *parser)
{
    return mp_parser_lookup(parser, MP_ID_FUNCTION, number(parser, "function"));
}

static inline struct mp_dump_site *site_of(struct mp_parser *parser)
{
    return mp_parser_lookup(parser, MP_ID_SITE, number(parser, "site"));
}

static inline struct mp_dump_full_stack *full_stack_of(struct mp_parser *parser)
{
    return mp_parser_lookup(parser, MP_ID_STACK, number(parser, "stack"));
}

static inline struct mp_dump_lock *lock_of(struct mp_parser *parser)
{
    return mp_parser_lookup(parser, MP_ID_LOCK, number(parser, "lock"));
}

static inline struct mp_dump_stack stack_of(struct mp_parser *parser)
{
    struct mp_dump_stack stack = {0};
    stack.items = mp_parser_new(parser, parser->fields.bare.count * sizeof *stack.items);
    uint64_t pair[2];
    MP_EACH (field, parser->fields.bare)
        if (mp_read_numbers(&parser->lines, field->value, pair, 2))
            stack.items[stack.count++] =
                (struct mp_dump_frame){mp_parser_lookup(parser, MP_ID_MODULE, pair[0]), pair[1]};
    return stack;
}
