/* The `clock` record: how long a process ran, and how much of that it recorded. */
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
    section->clock.reset = number(parser, "reset");
    uint64_t since_reset =
        section->clock.elapsed - MP_MIN(section->clock.reset, section->clock.elapsed);
    section->clock.recorded = has(parser, "recorded") ? number(parser, "recorded") : since_reset;
}
