/* The `clock` and `spans` records: how long a process ran, and when it recorded. */
#include "dump/clock_record.h"

#include "dump/record_fields.h"

void mp_read_clock(struct mp_parser *parser)
{
    struct mp_section *section = &parser->section;
    section->clock.source = text(parser, "source");
    section->clock.hz = number(parser, "hz");
    section->clock.started_ns = number(parser, "started_ns");
    section->clock.elapsed = number(parser, "elapsed");
    section->clock.probe = number(parser, "probe");
    section->clock.cost = number(parser, "cost");
    section->clock.net = number(parser, "net");
    section->clock.reset = number(parser, "reset");
    uint64_t since_reset =
        section->clock.elapsed - MP_MIN(section->clock.reset, section->clock.elapsed);
    section->clock.recorded = has(parser, "recorded") ? number(parser, "recorded") : since_reset;
    section->clock.vacant = MP_MIN(number(parser, "vacant"), section->clock.recorded);
}

void mp_read_spans(struct mp_parser *parser)
{
    struct mp_section *section = &parser->section;
    uint64_t ends[2];
    MP_EACH (field, parser->fields.bare) {
        struct mp_dump_span *last = section->clock.last_span;
        if (!mp_read_numbers(&parser->lines, field->value, ends, 2))
            return;
        /* A process that was switched while it was being read may give any order. */
        uint64_t from = MP_MAX(ends[0], last ? last->to : 0);
        if (from >= ends[1])
            continue;
        section->clock.last_span = mp_parser_new(parser, sizeof *last);
        *section->clock.last_span = (struct mp_dump_span){last, from, ends[1]};
        section->clock.in_spans += ends[1] - from;
        if (!last)
            section->clock.spans_from = from;
    }
}
