/* A dump of either format: it is refused with a message, or every view of it can be printed. */
#include "base/compiler.h"
#include "base/hash.h"
#include "blame/views.h"
#include "dump/lines.h"
#include "export/formats.h"
#include "fuzz.h"
#include "heap/views.h"
#include "html/heap_part.h"
#include "report/report.h"

#include <ctype.h>

/* Most of a dump is numbers, and their extremes are what the reporter must survive. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    static const char *const extremes[] = {"0",
                                           "1",
                                           "2",
                                           "64",
                                           "65536",
                                           "4294967295",
                                           "4294967296",
                                           "4503599627370496",
                                           "9223372036854775807",
                                           "9223372036854775808",
                                           "18446744073709551615"};
    const char *number = extremes[rand_r(&seed) % MP_COUNT(extremes)];
    size_t length = strlen(number), start = rand_r(&seed) % (size + 1);
    while (start < size && data[start] != '=' && data[start] != ':')
        start++;
    size_t end = ++start;
    while (end < size && isalnum(data[end]))
        end++;
    if (rand_r(&seed) % 3 == 0 || start >= size || !isdigit(data[start]) ||
        size - (end - start) + length > most)
        return LLVMFuzzerMutate(data, size, most);
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, number, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return size - (end - start) + length;
}

struct gathering {
    struct mp_profile *whole, *windowed;
    struct mp_findings *findings;
    struct mp_locks *locks;
    struct mp_slow *slow;
    struct mp_heap *heap;
};

static void gather(void *context, struct mp_section *section)
{
    struct gathering *gathering = context;
    /* No file that the input names is opened. */
    for (struct mp_dump_module *module = section->modules; module; module = module->next)
        module->path = "/dev/null/module";
    mp_profile_add(gathering->whole, section);
    mp_profile_add(gathering->windowed, section);
    mp_findings_add(gathering->findings, section);
    mp_locks_add(gathering->locks, section);
    mp_slow_add(gathering->slow, section);
    mp_heap_add(gathering->heap, section);
}

/* Gives each bare `end` line its check, which would otherwise keep every mutation out. */
static FILE *sealed(const uint8_t *data, size_t size)
{
    FILE *in = stream_of(data, size), *out = fmemopen(NULL, 8 * size + 32, "w+");
    char *line = NULL;
    size_t capacity;
    uint32_t check = MP_HASH_START;
    for (ssize_t length; (length = getline(&line, &capacity, in)) > 0;) {
        if (!strcmp(line, "end\n"))
            fprintf(out, "end check=0x%x\n", check);
        else
            fwrite(line, 1, length, out);
        check = mp_check_text(mp_after_keyword(line, "process") ? MP_HASH_START : check, line);
    }
    free(line);
    fclose(in);
    rewind(out);
    return out;
}

static int read_dump(const uint8_t *data, size_t size, struct gathering *gathering)
{
    struct mp_dump_reader reader = {.name = "input", .visit = gather, .context = gathering};
    struct mp_dump_index index = {0};
    FILE *in = sealed(data, size);
    int result = mp_dump_scan(&reader, in, &index);
    if (!result) {
        MP_EACH (entry, index.entries)
            entry->chosen = entry->kind == MP_ENTRY_SECTION;
        rewind(in);
        result = mp_dump_read(&reader, in, &index);
    }
    REQUIRE(!result == !reader.error);
    fclose(in);
    free(reader.error);
    mp_dump_index_free(&index);
    return result;
}

static void print_views(FILE *out, const struct gathering *gathering)
{
    struct mp_report_options options = {.most_rows = 3, .histogram = true};
    mp_profile_finish(gathering->whole);
    mp_profile_finish(gathering->windowed);
    mp_findings_finish(gathering->findings, gathering->whole);
    mp_locks_finish(gathering->locks);
    mp_slow_finish(gathering->slow);
    mp_heap_finish(gathering->heap);

    mp_report_text(out, gathering->whole, &options);
    mp_report_text(out, gathering->windowed, &options);
    mp_report_csv(out, gathering->whole, &options);
    mp_findings_text(out, gathering->findings);
    mp_locks_text(out, gathering->locks, 0);
    mp_slow_text(out, gathering->slow);
    mp_heap_text(out, gathering->heap,
                 &(struct mp_heap_text_options){.most = 2, .adds_leaders = true});
    mp_heap_text(out, gathering->heap, &(struct mp_heap_text_options){.stacks = true});
    json_object *document = mp_report_json(gathering->whole, &options);
    mp_findings_json(document, gathering->findings);
    mp_json_print(document, out);
    mp_json_print(mp_locks_json(gathering->locks), out);
    mp_json_print(mp_slow_json(gathering->slow), out);
    mp_json_print(mp_heap_json(gathering->heap, 0), out);
    mp_json_print(mp_heap_for_page(gathering->heap), out);
    mp_export_pprof(out, gathering->whole, gathering->heap);
    mp_export_folded(out, gathering->whole, false);
    mp_export_openmetrics(out, gathering->whole, &(mp_strings){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mp_symbolizer *symbolizer = mp_symbolizer_new(NULL);
    struct mp_profile_options whole = {
        .symbolizer = symbolizer, .with_paths = true, .with_allocators = true};
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        whole.by[by] = true;
    struct gathering gathering = {
        .whole = mp_profile_new(&whole),
        .windowed = mp_profile_new(&(struct mp_profile_options){.windowed = true, .from_ns = 1e6}),
        .findings = mp_findings_new(symbolizer, (char *[]){"input"}, 1),
        .locks = mp_locks_new(symbolizer, (struct mp_locks_options){0}),
        .heap = mp_heap_new(symbolizer, (struct mp_heap_options){0}),
        .slow = mp_slow_new(symbolizer, (struct mp_slow_options){0})};
    if (!read_dump(data, size, &gathering)) {
        FILE *out = fopen("/dev/null", "w");
        print_views(out, &gathering);
        fclose(out);
    }
    mp_heap_free(gathering.heap);
    mp_slow_free(gathering.slow);
    mp_locks_free(gathering.locks);
    mp_findings_free(gathering.findings);
    mp_profile_free(gathering.windowed);
    mp_profile_free(gathering.whole);
    mp_symbolizer_free(symbolizer);
    return 0;
}
