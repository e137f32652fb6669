#include "dump/order_records.h"

#include "dump/record_fields.h"

static void read_order(struct mp_parser *parser)
{
    if (!parser->section.order)
        parser->section.order = mp_parser_new(parser, sizeof *parser->section.order);
    parser->section.order->is_partial |= number(parser, "partial") != 0;
}

static void read_inversion(struct mp_parser *parser)
{
    struct mp_dump_order *order = parser->section.order;
    if (!order) {
        fail_out_of_place(parser);
        return;
    }
    struct mp_dump_inversion *inversion = mp_parser_new(parser, sizeof *inversion);
    inversion->doubt = text(parser, "doubt");
    inversion->next = order->inversions;
    order->inversions = inversion;
}

static const struct mp_dump_site *site_at(struct mp_parser *parser, const char *key)
{
    return mp_parser_lookup(parser, MP_ID_SITE, number(parser, key));
}

static void read_edge(struct mp_parser *parser)
{
    struct mp_dump_order *order = parser->section.order;
    struct mp_dump_inversion *inversion = order ? order->inversions : NULL;
    if (!inversion) {
        fail_out_of_place(parser);
        return;
    }
    struct mp_dump_edge *edge = mp_parser_new(parser, sizeof *edge);
    edge->lock.address = number(parser, "address");
    edge->lock.module = mp_parser_lookup(parser, MP_ID_MODULE, number(parser, "module"));
    edge->lock.site = site_of(parser);
    edge->lock.kind = text(parser, "kind");
    edge->lock.initialised = number(parser, "initialised");
    edge->held_at = site_at(parser, "held_at");
    edge->taken_at = site_at(parser, "taken_at");
    edge->tid = number(parser, "tid");
    edge->held_shared = number(parser, "held_shared");
    edge->taken_shared = number(parser, "taken_shared");
    *(inversion->length++ ? &inversion->last_edge->next : &inversion->edges) = edge;
    inversion->last_edge = edge;
}

const struct mp_record_kind mp_order_records[] = {
    {KEYED(order)},
    {KEYED(inversion)},
    {KEYED(edge)},
    {0},
};
