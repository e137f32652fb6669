#include "top/recent_heap.h"

#include "common/text.h"
#include "heap/views.h"
#include "heap/words.h"
#include "remote/procfs.h"
#include "render/table.h"

#include <inttypes.h>

enum { HOLDERS_SHOWN = 3, GROWERS_SHOWN = 3, MOST_IN_JSON = 25 };
enum { COLUMNS_FOR_NUMBERS = 42, NARROWEST_NAME = 22 };

void mp_recent_heap_begin(struct mp_recent_heap *recent, struct mp_symbolizer *symbolizer,
                          double window_ns)
{
    mp_heap_free(recent->before);
    *recent = (struct mp_recent_heap){
        .before = recent->now,
        .now = mp_heap_new(symbolizer, (struct mp_heap_options){.lines_only = true}),
        .window_ns = window_ns};
}

/* The pid may be another machine's or a container's, so the process must have the image's state. */
static double resident_bytes(const struct mp_section *section)
{
    int pid = mp_living_thread((int)MP_MIN(section->pid, (uint64_t)INT32_MAX));
    char *state = mp_sprintf("%" PRIx64 ".state", section->image);
    char *maps = mp_proc_file(pid, NULL, "maps");
    char *status = maps && strstr(maps, state) ? mp_proc_file(pid, NULL, "status") : NULL;
    double kib = status ? strtod(mp_status_field(status, "VmRSS"), NULL) : 0;
    free(status);
    free(maps);
    free(state);
    return kib > 0 ? kib * 1024 : NAN;
}

void mp_recent_heap_add(struct mp_recent_heap *recent, const struct mp_section *section)
{
    if (section->end != MP_END_RUNNING)
        return;
    mp_heap_add(recent->now, section);
    if (mp_heap_is_measured(section, MP_OF_HEAP))
        recent->resident += resident_bytes(section);
}

void mp_recent_heap_finish(struct mp_recent_heap *recent)
{
    mp_heap_finish(recent->now);
    mp_heap_sort(recent->now, MP_HEAP_LIVE);
}

void mp_recent_heap_release(struct mp_recent_heap *recent)
{
    mp_heap_free(recent->before);
    mp_heap_free(recent->now);
}

struct row {
    const struct mp_heap_place *line; /* NULL for the whole heap */
    const struct mp_heap_figures *figures;
    double change; /* NAN without an earlier snapshot */
    size_t rank;   /* by what it holds */
};

typedef MP_VECTOR(struct row) rows;

static bool has_earlier(const struct mp_recent_heap *recent)
{
    return recent->before && recent->before->of[MP_OF_HEAP].is_measured;
}

static struct row total_row(const struct mp_recent_heap *recent)
{
    const struct mp_heap_figures *total = &recent->now->of[MP_OF_HEAP].total;
    double earlier = has_earlier(recent) ? recent->before->of[MP_OF_HEAP].total.live.bytes : NAN;
    return (struct row){.figures = total, .change = total->live.bytes - earlier};
}

struct earlier_line {
    const char *identity;
    double bytes;
    UT_hash_handle hh;
};

static const char *identity_of(const struct mp_heap *heap, const struct mp_heap_place *line)
{
    return mp_symbolize_line(heap->symbolizer, line->frames[0])->identity;
}

static struct earlier_line *index_lines(const struct mp_heap *heap)
{
    struct earlier_line *table = NULL;
    MP_EACH (line, heap->of[MP_OF_HEAP].lines) {
        struct earlier_line *entry = mp_allocate(1, sizeof *entry);
        entry->identity = identity_of(heap, *line);
        entry->bytes = (*line)->figures.live.bytes;
        HASH_ADD_KEYPTR(hh, table, entry->identity, strlen(entry->identity), entry);
    }
    return table;
}

static int most_grown_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    int order = MP_COMPARE(right->change, left->change);
    return order ? order : MP_COMPARE(left->rank, right->rank);
}

static int by_rank(const void *a, const void *b)
{
    return MP_COMPARE(((const struct row *)a)->rank, ((const struct row *)b)->rank);
}

/* The lines that hold most and those that grew most, by what they hold. */
static rows choose_rows(const struct mp_recent_heap *recent, size_t holders, size_t growers)
{
    struct earlier_line *earlier = has_earlier(recent) ? index_lines(recent->before) : NULL;
    rows all = {0}, chosen = {0};
    MP_EACH (line, recent->now->of[MP_OF_HEAP].lines) {
        const struct mp_heap_figures *figures = &(*line)->figures;
        if (figures->live.bytes == 0)
            break;
        struct earlier_line *found;
        HASH_FIND_STR(earlier, identity_of(recent->now, *line), found);
        double before = found ? found->bytes : has_earlier(recent) ? 0 : NAN;
        struct row row = {*line, figures, figures->live.bytes - before, all.count};
        *MP_PUSH(all) = row;
    }
    MP_FREE_TABLE(earlier);
    MP_SORT(all, most_grown_first);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].rank < holders || (i < growers && all.items[i].change > 0))
            *MP_PUSH(chosen) = all.items[i];
    free(all.items);
    MP_SORT(chosen, by_rank);
    return chosen;
}

static void add_row(struct mp_table *table, const struct mp_heap *heap, const struct row *row,
                    const char *name, size_t name_width)
{
    char *safe = mp_terminal_safe(name);
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%.*s", (int)mp_text_fit(safe, name_width), safe);
    free(safe);
    mp_table_cell(table, "%s", mp_heap_in_words(heap, MP_OF_HEAP, row->figures, MP_HEAP_LIVE).text);
    mp_table_cell(table, "%s%s%s",
                  heap->of[MP_OF_HEAP].is_estimated && !isnan(row->change) ? "~" : "",
                  row->change > 0 ? "+" : "", mp_show_bytes(row->change).text);
}

void mp_recent_heap_text(FILE *out, const struct mp_recent_heap *recent, size_t columns)
{
    const struct mp_heap *heap = recent->now;
    if (!heap->of[MP_OF_HEAP].is_measured)
        return;
    size_t name_width =
        columns ? MP_MAX(columns, COLUMNS_FOR_NUMBERS + NARROWEST_NAME) - COLUMNS_FOR_NUMBERS
                : SIZE_MAX;
    struct mp_table *table = mp_table_new();
    mp_table_column(table, "heap", MP_LEFT | MP_SHRINKS);
    mp_table_column(table, "still allocated", MP_RIGHT);
    mp_table_column(table, "change", MP_RIGHT);
    struct row total = total_row(recent);
    char *all =
        mp_sprintf("all (resident set: %s)",
                   isnan(recent->resident) ? "unknown" : mp_show_bytes(recent->resident).text);
    add_row(table, heap, &total, all, name_width);
    free(all);
    rows chosen = choose_rows(recent, HOLDERS_SHOWN, GROWERS_SHOWN);
    MP_EACH (row, chosen) {
        char *name = mp_frame_describe(row->line->frames[0]);
        add_row(table, heap, row, name, name_width);
        free(name);
    }
    free(chosen.items);
    fputc('\n', out);
    mp_table_print(table, out);
    if (heap->notes.count)
        mp_print_wrapped(out, 2, "These may not be all the blocks: 'monitorprof heap' says why.");
}

static void put_row(json_object *object, const struct mp_heap *heap, const struct row *row)
{
    mp_json_count(object, "live_bytes", mp_saturate(row->figures->live.bytes));
    mp_json_count(object, "live_error_bytes",
                  mp_saturate(ceil(mp_heap_error(heap, MP_OF_HEAP, row->figures, MP_HEAP_LIVE))));
    mp_json_number(object, "change_bytes", row->change);
}

void mp_recent_heap_json(json_object *document, const struct mp_recent_heap *recent)
{
    const struct mp_heap *heap = recent->now;
    if (!heap->of[MP_OF_HEAP].is_measured) {
        mp_json_string(document, "heap", NULL);
        return;
    }
    json_object *object = mp_json_object(document, "heap");
    struct row total = total_row(recent);
    mp_json_bool(object, "estimated", heap->of[MP_OF_HEAP].is_estimated);
    put_row(object, heap, &total);
    mp_json_number(object, "resident_bytes", recent->resident);
    mp_json_number(object, "window_ns", recent->window_ns);
    mp_heap_notes_json(object, heap);
    json_object *lines = mp_json_array(object, "lines");
    rows chosen = choose_rows(recent, MOST_IN_JSON, MOST_IN_JSON);
    MP_EACH (row, chosen) {
        json_object *line = mp_json_object(lines, NULL);
        mp_heap_name_json(line, row->line);
        put_row(line, heap, row);
    }
    free(chosen.items);
}
