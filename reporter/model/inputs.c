/* Picks the best account of each image, from its live state or a section, and visits that one. */
#include "model/inputs.h"

#include "base/guarded_open.h"
#include "cli/messages.h"
#include "cli/progress.h"
#include "model/live_state.h"

#include <errno.h>
#include <inttypes.h>

struct place {
    struct mp_dump_source *source;
    struct mp_dump_entry *entry; /* NULL: nowhere */
};

struct image {
    uint64_t id;
    struct place section;
    struct place live; /* a `live` line that no section has made obsolete */
    bool tried;        /* its state has been looked for... */
    int state_error;   /* ...and, if this is 0, visited */
    UT_hash_handle hh;
};

struct run {
    uint64_t id, started_ns;
    UT_hash_handle hh;
};

struct load {
    struct mp_inputs *inputs;
    mp_sources sources;
    struct image *images;
    struct run *runs;
    size_t visited, repeated;
};

static struct image *image_of(struct load *load, uint64_t id)
{
    struct image *image;
    HASH_FIND(hh, load->images, &id, sizeof id, image);
    if (!image) {
        image = mp_allocate(1, sizeof *image);
        image->id = id;
        HASH_ADD(hh, load->images, id, sizeof id, image);
    }
    return image;
}

/* Notes when a process of the run started, and returns the earliest such time. */
static uint64_t run_start(struct load *load, uint64_t id, uint64_t started_ns)
{
    struct run *run;
    HASH_FIND(hh, load->runs, &id, sizeof id, run);
    if (!run) {
        run = mp_allocate(1, sizeof *run);
        *run = (struct run){.id = id, .started_ns = started_ns};
        HASH_ADD(hh, load->runs, id, sizeof id, run);
    }
    if (started_ns < run->started_ns)
        run->started_ns = started_ns;
    return run->started_ns;
}

/* Within a file the later one wins; between files, the one that saw more of the process. */
static bool replaces(struct place new, struct place old)
{
    if (!old.entry || old.source == new.source)
        return true;
    if (new.entry->elapsed != old.entry->elapsed &&new.entry->finished == old.entry->finished)
        return new.entry->elapsed > old.entry->elapsed;
    return new.entry->finished > old.entry->finished;
}

static void add_place(struct load *load, struct place place)
{
    const struct mp_dump_entry *entry = place.entry;
    struct image *image = image_of(load, entry->image);
    const struct place old = image->section;
    bool known_elsewhere = old.entry && old.source != place.source;
    if (entry->kind == MP_ENTRY_LIVE) {
        if (!known_elsewhere || !old.entry->finished)
            image->live = place;
        return;
    }
    run_start(load, entry->run, entry->started_ns);
    load->repeated += known_elsewhere;
    if (replaces(place, old))
        image->section = place;
    if (entry->finished || image->live.source == place.source)
        image->live = (struct place){0};
}

static void place_images(struct load *load)
{
    load->repeated = 0;
    for (struct image *image = load->images; image; image = image->hh.next)
        image->section = image->live = (struct place){0};
    MP_EACH (source, load->sources)
        MP_EACH (entry, source->index.entries)
            if (entry->kind != MP_ENTRY_CUT)
                add_place(load, (struct place){source, entry});
}

static bool was_read_live(const struct image *image)
{
    return image->tried && !image->state_error;
}

static void visit(void *context, struct mp_section *section)
{
    struct load *load = context;
    uint64_t started_ns = section->clock.started_ns;
    section->offset_ns = (double)(started_ns - run_start(load, section->run, started_ns));
    /* Its exec failed, and what it did after that is lost. */
    if (section->end == MP_END_EXEC && image_of(load, section->image)->state_error &&
        image_of(load, section->image)->live.entry)
        section->end = MP_END_KILLED;
    mp_progress("reading processes", load->visited++, HASH_COUNT(load->images));
    load->inputs->visit(load->inputs->context, section);
}

static struct mp_dump_reader reader_for(struct load *load, const struct mp_dump_source *source)
{
    return (struct mp_dump_reader){.name = source->path,
                                   .visit = visit,
                                   .context = load,
                                   .keep_text = load->inputs->keep_text,
                                   .skip_rings = !load->inputs->keep_rings};
}

static int visit_state(struct load *load, struct image *image)
{
    const struct mp_dump_source *source = image->live.source;
    struct mp_found_state state;
    image->tried = true;
    if ((image->state_error = mp_find_state(source, image->live.entry, false, &state)))
        return 0;
    struct mp_dump_reader reader = reader_for(load, source);
    char *text = mp_state_text(&state);
    image->state_error = text ? 0 : -EFBIG;
    int result = text ? mp_dump_read_text(&reader, text) : 0;
    if (result)
        load->inputs->error = mp_sprintf("the live state %s is damaged (as a section of %s)",
                                         state.path, reader.error);
    else if (text && !state.live.running && !state.live.is_kept)
        mp_fold_state(source, &state, text);
    free(text);
    free(reader.error);
    mp_close_state(&state);
    return result;
}

static int visit_states(struct load *load)
{
    bool missed = false;
    for (struct image *image = load->images; image; image = image->hh.next) {
        if (image->live.entry && visit_state(load, image))
            return -1;
        missed |= image->state_error != 0;
    }
    if (!missed)
        return 0;
    /* A process that ended after the scan has removed its state, but added its section first. */
    MP_EACH (source, load->sources)
        if (mp_source_refresh(load->inputs, source))
            return -1;
    place_images(load);
    return 0;
}

static int visit_sections(struct load *load, struct mp_dump_source *source)
{
    bool any = false, cut = false;
    MP_EACH (entry, source->index.entries) {
        const struct image *image = image_of(load, entry->image);
        entry->chosen = entry->damaged || (image->section.entry == entry && !was_read_live(image));
        any |= entry->chosen;
        if (entry->kind != MP_ENTRY_CUT || was_read_live(image))
            continue;
        cut = true;
        /* Otherwise the process was killed while it wrote, and has been recovered since. */
        if (image->section.source != source || image->section.entry < entry)
            mp_inputs_warn(load->inputs, "%s:%zu: cut short; what starts here is left out",
                           source->path, entry->line);
    }
    if (source->facts.cut_short && !cut)
        mp_inputs_warn(load->inputs, "%s: the compressed data is cut short", source->path);
    return any ? mp_source_read(load->inputs, source, reader_for(load, source)) : 0;
}

static void visit_lost(struct load *load, const struct image *image)
{
    const struct mp_dump_entry *entry = image->live.entry;
    const char *path = image->live.source->path;
    mp_inputs_warn(load->inputs,
                   "%s:%zu: calls of process %" PRIu64 " are missing: its live state %s", path,
                   entry->line, entry->pid, mp_state_problem(entry, image->state_error));
    if (image->section.entry)
        return;
    /* In a copy that we write, the line would be our word. */
    const char *text = image->state_error == -MP_EFOREIGN ? "" : entry->text;
    struct mp_section section = {.source = path,
                                 .text = load->inputs->keep_text ? text : NULL,
                                 .image = image->id,
                                 .pid = entry->pid,
                                 .host = "",
                                 .rank = -1,
                                 .end = MP_END_LOST,
                                 .clock = {.source = "", .hz = 1},
                                 .settings = {.functions = "", .sample = 1, .recording = true}};
    load->inputs->visit(load->inputs->context, &section);
}

static int visit_all(struct load *load)
{
    if (mp_sources_scan(load->inputs, &load->sources))
        return -1;
    place_images(load);
    if (visit_states(load))
        return -1;
    MP_EACH (source, load->sources)
        if (visit_sections(load, source))
            return -1;
    for (struct image *image = load->images; image; image = image->hh.next)
        if (image->live.entry && image->state_error)
            visit_lost(load, image);
    if (load->repeated)
        mp_inputs_warn(load->inputs,
                       "a process that is in several inputs counts once; %zu %s left out",
                       load->repeated, load->repeated == 1 ? "copy is" : "copies are");
    return 0;
}

int mp_inputs_read(struct mp_inputs *inputs)
{
    struct load load = {.inputs = inputs};
    int result = visit_all(&load);
    mp_progress_end();
    MP_FREE_TABLE(load.images);
    MP_FREE_TABLE(load.runs);
    mp_sources_free(&load.sources);
    return result;
}

void mp_inputs_release(struct mp_inputs *inputs)
{
    mp_strings_free(&inputs->warnings);
    free(inputs->error);
    inputs->error = NULL;
}

void mp_inputs_read_or_die(struct mp_inputs *inputs)
{
    if (mp_inputs_read(inputs))
        mp_die("%s", inputs->error);
    MP_EACH (warning, inputs->warnings)
        mp_warn("%s", *warning);
    mp_inputs_release(inputs);
}

void mp_visit_or_die(char *const *paths, size_t count, mp_section_visitor *visitor, void *context)
{
    mp_inputs_read_or_die(
        &(struct mp_inputs){.paths = paths, .count = count, .visit = visitor, .context = context});
}
