#include "base/text.h"
#include "common/text.h"
#include "heap/views.h"
#include "heap/words.h"
#include "render/table.h"

#include <inttypes.h>

enum {
    USUAL_COLUMNS = 100,
    COLUMNS_FOR_NUMBERS = 75,
    BRIEF_STACKS = 3,
    BRIEF_FRAMES = 5,
    COMMAND_COLUMNS = 50,
};

#define WIDE_ERROR 0.33

struct sheet {
    FILE *out;
    const struct mp_heap *heap;
    const struct mp_heap_text_options *options;
};

static size_t shown_of(const struct sheet *sheet, size_t count)
{
    return sheet->options->most ? MP_MIN(sheet->options->most, count) : count;
}

static const char *without_folder(const char *command)
{
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

/* For the caller to free. */
static char *short_command(const struct mp_heap_process *process)
{
    char *safe = mp_terminal_safe(without_folder(process->command));
    size_t length = mp_text_fit(safe, COMMAND_COLUMNS);
    char *text = mp_sprintf("%.*s%s", (int)length, safe, safe[length] ? "..." : "");
    free(safe);
    return text;
}

static void print_subject(const struct sheet *sheet)
{
    static const char *const ends[] = {[MP_END_EXEC] = ", replaced by exec",
                                       [MP_END_DETACH] = ", detached from",
                                       [MP_END_RUNNING] = ", running",
                                       [MP_END_KILLED] = ", killed",
                                       [MP_END_EXIT] = "",
                                       [MP_END_LOST] = ""};
    const struct mp_heap_process *process = sheet->heap->processes.items;
    char *command = short_command(process);
    if (process->end != MP_END_LOST)
        mp_print_wrapped(sheet->out, 2, "%s (pid %" PRIu64 ", %s%s)", command, process->pid,
                         mp_show_ns(process->elapsed_ns).text, ends[process->end]);
    free(command);
}

static bool has_several_processes(const struct mp_heap *heap)
{
    return heap->processes.count > 1 || heap->processes.items[0].earlier;
}

static void print_totals(const struct sheet *sheet, enum mp_memory_kind kind)
{
    const struct mp_heap *heap = sheet->heap;
    const struct mp_heap_account *account = &heap->of[kind];
    const struct mp_heap_figures *total = &account->total;
    FILE *out = sheet->out;
    bool is_heap = kind == MP_OF_HEAP, several = has_several_processes(heap);
    fprintf(out, "%-16s %s at %s", "peak", mp_heap_in_words(heap, kind, total, MP_HEAP_PEAK).text,
            mp_show_ns(account->peak_at_ns).text);
    if (several)
        fprintf(out, ", in pid %" PRIu64 ", whose peak is the highest", account->peak_pid);
    const char *over = several ? ", over all processes" : "";
    fprintf(out, "\n%-16s %s%s\n", is_heap ? "still allocated" : "still mapped",
            mp_heap_in_words(heap, kind, total, MP_HEAP_LIVE).text, over);
    fprintf(out, "%-16s %s in %s %s%s%s\n", is_heap ? "allocated" : "mapped",
            mp_heap_in_words(heap, kind, total, MP_HEAP_ALLOCATED).text,
            mp_heap_in_words(heap, kind, total, MP_HEAP_ALLOCATIONS).text,
            is_heap ? "block" : "mapping", total->allocated.blocks == 1 ? "" : "s", over);
}

static void print_calls(FILE *out, const struct mp_stats *calls, const char *doing)
{
    struct mp_net net = mp_stats_net(calls, MP_TOTAL);
    uint64_t count = mp_stats_calls(calls);
    if (count)
        fprintf(out, "%s%s in ", mp_net_mark(net, calls->estimated),
                isnan(net.ns) ? "an unknown time" : mp_show_ns(net.ns).text);
    fprintf(out, "%s%s call%s to %s", calls->estimated ? "~" : "", mp_show_count(count).text,
            count == 1 ? "" : "s", doing);
}

static void print_time(const struct sheet *sheet)
{
    fprintf(sheet->out, "%-16s ", "in the allocator");
    print_calls(sheet->out, &sheet->heap->allocating, "allocate, ");
    print_calls(sheet->out, &sheet->heap->freeing, "free\n");
}

static void add_share(struct mp_table *table, const struct mp_heap_account *account,
                      const struct mp_heap_figures *figures, double blocks)
{
    if (figures->allocated.blocks > 0)
        mp_table_cell(table, "%s%.0f%%", account->is_estimated ? "~" : "",
                      100 * fmin(blocks / figures->allocated.blocks, 1));
    else
        mp_table_cell(table, "-");
}

static void add_line(const struct sheet *sheet, struct mp_table *table, enum mp_memory_kind kind,
                     const struct mp_heap_place *line)
{
    static const char *const lifetimes[] = {"-",      "<1 us",   "<10 us", "<100 us", "<1 ms",
                                            "<10 ms", "<100 ms", "<1 s",   ">1 s",    "kept"};
    const struct mp_heap *heap = sheet->heap;
    const struct mp_heap_account *account = &heap->of[kind];
    const struct mp_heap_figures *figures = &line->figures;
    size_t columns = mp_terminal_width(sheet->out) ? mp_terminal_width(sheet->out) : USUAL_COLUMNS;
    char *name = mp_frame_describe(line->frames[0]), *safe = mp_terminal_safe(name);
    bool spills = mp_text_width(safe) + COLUMNS_FOR_NUMBERS > columns;
    if (spills)
        mp_table_line(table, MP_PLAIN, "%s", name);
    mp_table_row(table, MP_PLAIN);
    mp_table_cell(table, "%s", spills ? "" : name);
    free(safe);
    free(name);
    for (enum mp_heap_measure measure = 0; measure <= MP_HEAP_ALLOCATIONS; measure++)
        mp_table_cell(table, "%s", mp_heap_in_cell(heap, kind, figures, measure).text);
    add_share(table, account, figures, figures->temporary);
    add_share(table, account, figures, figures->freed_elsewhere);
    mp_table_cell(table, "%s", lifetimes[mp_heap_typical_lifetime(figures) + 1]);
    mp_table_cell(table, "%s", mp_heap_in_cell(heap, kind, figures, MP_HEAP_TIME).text);
    if (!account->is_estimated)
        return;
    mp_table_row(table, MP_DIM);
    mp_table_cell(table, "%s", "");
    for (enum mp_heap_measure measure = 0; measure <= MP_HEAP_ALLOCATIONS; measure++)
        mp_table_cell(
            table, "\u00b1%s",
            mp_show_heap_value(ceil(mp_heap_error(heap, kind, figures, measure)), measure).text);
    for (int i = 0; i < 2; i++)
        mp_table_cell(table, "\u00b1%.0f%%", 100 * mp_heap_share_error(heap, kind, figures));
    mp_table_cell(table, "%s", "");
    if (!isnan(mp_heap_time(figures).ns))
        mp_table_cell(table, "\u00b1%s", mp_show_ns(mp_heap_time(figures).error_ns).text);
}

/* A line that leads in some other column is shown even if it comes late in this order. */
static void find_leaders(const mp_heap_places *lines, const struct mp_heap_place **leaders)
{
    for (enum mp_heap_measure measure = 0; measure <= MP_HEAP_TIME; measure++) {
        double most = 0;
        MP_EACH (line, *lines)
            if (mp_heap_value(&(*line)->figures, measure) > most) {
                most = mp_heap_value(&(*line)->figures, measure);
                leaders[measure] = *line;
            }
    }
}

static void print_lines(const struct sheet *sheet, enum mp_memory_kind kind)
{
    bool is_heap = kind == MP_OF_HEAP;
    const char *bytes = is_heap ? "allocated" : "mapped";
    const char *const titles[][2] = {
        {"", "line"},        {"at the", "peak"},  {"still", bytes},
        {"", bytes},         {"", "blocks"},      {"temp-", "orary"},
        {"other", "thread"}, {"typical", "life"}, {"time to", is_heap ? "allocate" : "map"}};
    const mp_heap_places *lines = &sheet->heap->of[kind].lines;
    if (!lines->count)
        return;
    struct mp_table *table = mp_table_new();
    for (size_t i = 0; i < MP_COUNT(titles); i++)
        mp_table_column(table, titles[i][0],
                        !i                          ? MP_LEFT
                        : i > 1 + MP_HEAP_ALLOCATED ? MP_OPTIONAL
                                                    : MP_RIGHT);
    mp_table_row(table, MP_BOLD);
    for (size_t i = 0; i < MP_COUNT(titles); i++)
        mp_table_cell(table, "%s", titles[i][1]);
    const struct mp_heap_place *leaders[MP_HEAP_TIME + 1] = {0};
    if (sheet->options->adds_leaders)
        find_leaders(lines, leaders);
    size_t hidden = 0;
    for (size_t i = 0; i < lines->count; i++) {
        bool is_shown = i < shown_of(sheet, lines->count);
        for (size_t j = 0; j < MP_COUNT(leaders); j++)
            is_shown |= leaders[j] == lines->items[i];
        if (is_shown)
            add_line(sheet, table, kind, lines->items[i]);
        hidden += !is_shown;
    }
    if (hidden)
        mp_table_line(table, MP_DIM, "(%s more; -n 0 shows all)", mp_show_count(hidden).text);
    fputc('\n', sheet->out);
    mp_table_print(table, sheet->out);
}

/* The outermost frames that start every thread say nothing. */
static size_t telling_frames(const struct mp_heap_place *site)
{
    size_t count = site->count;
    for (size_t i = 1; i < site->count; i++)
        if (mp_after(site->frames[i]->name, "__libc_start_") ||
            !strcmp(site->frames[i]->name, "start_thread"))
            count = MP_MIN(count, i);
    return count;
}

static void print_brief_stack(const struct sheet *sheet, const struct mp_heap_place *site,
                              const char *figure)
{
    char *chain = mp_frame_describe(site->frames[0]);
    size_t count = telling_frames(site), at = 1;
    for (size_t shown = 1; at < count && shown < BRIEF_FRAMES; at++) {
        if (site->frames[at]->shim)
            continue;
        char *frame = site->frames[at]->line ? mp_frame_describe(site->frames[at])
                                             : mp_strdup(site->frames[at]->label);
        mp_append(&chain, " < %s", frame);
        free(frame);
        shown++;
    }
    mp_print_wrapped(sheet->out, 12, "%10s  %s%s", figure, chain,
                     at < count || site->is_cut ? " < ..." : "");
    free(chain);
}

static void print_full_stack(const struct sheet *sheet, enum mp_memory_kind kind,
                             const struct mp_heap_place *site)
{
    const struct mp_heap *heap = sheet->heap;
    const struct mp_heap_figures *figures = &site->figures;
    mp_print_wrapped(sheet->out, 2, "%s at the peak; %s still %s; %s in all, in %s calls",
                     mp_heap_in_words(heap, kind, figures, MP_HEAP_PEAK).text,
                     mp_heap_in_words(heap, kind, figures, MP_HEAP_LIVE).text,
                     kind == MP_OF_HEAP ? "allocated" : "mapped",
                     mp_heap_in_words(heap, kind, figures, MP_HEAP_ALLOCATED).text,
                     mp_heap_in_words(heap, kind, figures, MP_HEAP_ALLOCATIONS).text);
    for (size_t i = 0; i < site->count; i++) {
        char *frame = mp_frame_describe(site->frames[i]);
        mp_print_safe(sheet->out, "    %s\n", frame);
        free(frame);
    }
    if (site->is_cut)
        fputs("    ...\n", sheet->out);
}

static void print_stacks(const struct sheet *sheet, enum mp_memory_kind kind)
{
    static const char *const orders[] = {
        "bytes at the peak", "bytes still held", "bytes in all", "blocks", "temporaries", "time"};
    const struct mp_heap_text_options *options = sheet->options;
    const mp_heap_places *sites = &sheet->heap->of[kind].sites;
    size_t count = shown_of(sheet, sites->count);
    while (!options->stacks && count &&
           !(mp_heap_value(&sites->items[count - 1]->figures, options->order) > 0))
        count--;
    if (!count || (kind != MP_OF_HEAP && !options->stacks))
        return;
    mp_print_heading(sheet->out, "Stacks, by %s%s", orders[options->order],
                     options->stacks ? "" : " (--stacks shows more)");
    for (size_t i = 0; i < count && (options->stacks || i < BRIEF_STACKS); i++) {
        const struct mp_heap_place *site = sites->items[i];
        if (options->stacks)
            print_full_stack(sheet, kind, site);
        else
            print_brief_stack(
                sheet, site,
                mp_heap_in_cell(sheet->heap, kind, &site->figures, options->order).text);
    }
}

static void print_processes(const struct sheet *sheet)
{
    static const char *const titles[] = {"pid", "peak", "still allocated", "allocated"};
    const struct mp_heap *heap = sheet->heap;
    if (!has_several_processes(heap))
        return;
    mp_print_heading(sheet->out, "Processes");
    struct mp_table *table = mp_table_new();
    for (size_t i = 0; i < MP_COUNT(titles); i++)
        mp_table_column(table, titles[i], MP_RIGHT);
    mp_table_column(table, "command", MP_LEFT | MP_SHRINKS);
    size_t shown = shown_of(sheet, heap->processes.count);
    for (const struct mp_heap_process *process = heap->processes.items;
         process < heap->processes.items + shown; process++) {
        const double bytes[] = {process->peak_bytes, process->live_bytes, process->allocated_bytes};
        mp_table_row(table, MP_PLAIN);
        mp_table_cell(table, "%" PRIu64, process->pid);
        for (size_t i = 0; i < MP_COUNT(bytes); i++)
            mp_table_cell(table, "%s%s", process->is_estimated ? "~" : "",
                          mp_show_bytes(process->is_measured ? bytes[i] : NAN).text);
        char *command = short_command(process);
        if (process->earlier)
            mp_append(&command, " (and %s earlier)", mp_show_count(process->earlier).text);
        mp_table_cell(table, "%s%s", command, process->end == MP_END_EXEC ? " (until exec)" : "");
        free(command);
    }
    if (shown < heap->processes.count)
        mp_table_line(table, MP_DIM, "(%s more)",
                      mp_show_count(heap->processes.count - shown).text);
    mp_table_print(table, sheet->out);
    mp_print_wrapped(sheet->out, 0,
                     "Peaks do not add up: those above, and the curve, are pid %" PRIu64
                     "'s. --pid or --rank chooses another.",
                     heap->of[MP_OF_HEAP].peak_pid);
}

static void print_notes(const struct sheet *sheet)
{
    const struct mp_heap *heap = sheet->heap;
    const struct mp_heap_account *account = &heap->of[MP_OF_HEAP];
    fputc('\n', sheet->out);
    if (account->gap > 0)
        mp_print_wrapped(
            sheet->out, 2,
            "~ marks an estimate from %s sample%s, within its \u00b1 in 95 runs of 100 "
            "or more. --heap exact has none.",
            mp_show_count(account->total.samples).text, account->total.samples == 1 ? "" : "s");
    if (account->gap > 0 && mp_heap_error(heap, MP_OF_HEAP, &account->total, MP_HEAP_PEAK) >
                                WIDE_ERROR * account->total.peak.bytes)
        mp_print_wrapped(sheet->out, 2,
                         "This heap holds little beside what it allocates, so few samples were "
                         "live at once. To see who holds it, record with --heap exact.");
    if (account->is_measured)
        mp_print_wrapped(sheet->out, 2, "Times are net of the probe. " MP_UNSURE_LEGEND);
    MP_EACH (note, heap->notes) {
        if (heap->processes.count > 1)
            mp_print_wrapped(sheet->out, 2, "%s (%s process%s)", note->text,
                             mp_show_count(note->processes).text, note->processes > 1 ? "es" : "");
        else
            mp_print_wrapped(sheet->out, 2, "%s", note->text);
    }
}

void mp_heap_text(FILE *out, const struct mp_heap *heap, const struct mp_heap_text_options *options)
{
    const struct sheet sheet = {out, heap, options};
    if (!heap->processes.count) {
        fputs("The heap is not known: there is no process to show.\n", out);
        return;
    }
    print_subject(&sheet);
    if (heap->of[MP_OF_HEAP].is_measured) {
        fputc('\n', out);
        print_totals(&sheet, MP_OF_HEAP);
        print_time(&sheet);
        print_lines(&sheet, MP_OF_HEAP);
        print_stacks(&sheet, MP_OF_HEAP);
        mp_heap_trend_text(out, heap);
        print_processes(&sheet);
    }
    if (heap->of[MP_OF_MAPPINGS].is_measured) {
        mp_print_heading(out, "Mappings, apart from the heap");
        print_totals(&sheet, MP_OF_MAPPINGS);
        print_lines(&sheet, MP_OF_MAPPINGS);
        print_stacks(&sheet, MP_OF_MAPPINGS);
    }
    print_notes(&sheet);
}
