#include "dump/heap_records.h"

#include "dump/record_fields.h"

/* Leaves them as they are if the key is absent. */
static bool read_list(struct mp_parser *parser, const char *key, uint64_t *numbers, size_t count)
{
    return has(parser, key) && mp_read_numbers(&parser->lines, raw(parser, key), numbers, count);
}

static double blocks_of(uint64_t parts)
{
    return (double)parts / MP_PARTS_PER_BLOCK;
}

static struct mp_dump_amount amount_of(struct mp_parser *parser, const char *key)
{
    uint64_t parts[3] = {0};
    read_list(parser, key, parts, MP_COUNT(parts));
    return (struct mp_dump_amount){(double)parts[0], blocks_of(parts[1]),
                                   (double)parts[2] * MP_VARIANCE_UNIT};
}

static void read_heap(struct mp_parser *parser)
{
    struct mp_dump_heap *heap = parser->section.heap = mp_parser_new(parser, sizeof *heap);
    parser->tail.blocks = &heap->blocks;
    parser->tail.point = &heap->points;
    const char *mode = raw(parser, "mode");
    heap->mode = !strcmp(mode, "off")     ? MP_HEAP_OFF
                 : !strcmp(mode, "exact") ? MP_HEAP_EXACT
                                          : MP_HEAP_SAMPLED;
    heap->has_allocators = number(parser, "allocators");
    heap->has_mappings = number(parser, "mappings");
    heap->is_partial = number(parser, "partial");
    heap->is_attached = number(parser, "attached");
    heap->is_inherited = number(parser, "inherited");
    heap->misses_frees = number(parser, "misses_frees");
    heap->has_roles = number(parser, "roles");
    heap->peak = number(parser, "peak");
    heap->gap = number(parser, "gap");
    heap->unseen_frees = number(parser, "unseen_frees");
    heap->lost_bytes = number(parser, "lost");
    heap->peak_at[MP_OF_HEAP] = number(parser, "peak_at");
    heap->peak_at[MP_OF_MAPPINGS] = number(parser, "mapped_peak_at");
    heap->has_checkpoints = read_list(parser, "checkpoints", heap->checkpoints, MP_CHECKPOINTS);
}

static void read_blocks(struct mp_parser *parser)
{
    struct mp_dump_blocks *blocks = APPEND(parser, blocks);
    blocks->stack = full_stack_of(parser);
    blocks->function = has(parser, "function") ? function_of(parser) : NULL;
    blocks->size_class = MP_MIN(number(parser, "size"), 64U);
    blocks->kind = number(parser, "mapped") ? MP_OF_MAPPINGS : MP_OF_HEAP;
    blocks->samples = number(parser, "samples");
    blocks->allocated = amount_of(parser, "allocated");
    blocks->peak = amount_of(parser, "peak");
    blocks->live = amount_of(parser, "live");
    blocks->temporary = blocks_of(number(parser, "temporary"));
    blocks->freed_elsewhere = blocks_of(number(parser, "elsewhere"));
    uint64_t time[2] = {0}, lifetimes[MP_LIFETIMES] = {0};
    read_list(parser, "time", time, MP_COUNT(time));
    blocks->ticks = (double)time[0];
    blocks->ticks_variance = (double)time[1] * MP_VARIANCE_UNIT;
    read_list(parser, "lifetimes", lifetimes, MP_LIFETIMES);
    for (size_t i = 0; i < MP_LIFETIMES; i++)
        blocks->lifetimes[i] = blocks_of(lifetimes[i]);
    read_list(parser, "held", blocks->held, MP_CHECKPOINTS);
}

static void read_point(struct mp_parser *parser)
{
    struct mp_dump_point *point = APPEND(parser, point);
    point->at = number(parser, "at");
    point->live = number(parser, "live");
    point->most = MP_MAX(number(parser, "most"), point->live);
    point->mapped = number(parser, "mapped");
    point->resident = number(parser, "resident");
    point->anonymous = number(parser, "anonymous");
}

const struct mp_record_kind mp_heap_records[] = {
    {KEYED(blocks)},
    {KEYED(point)},
    {KEYED(heap)},
    {0},
};
