#include "top/watch.h"

#include "cli/clock.h"
#include "model/inputs.h"

static void add_section(void *context, const struct mp_section *section)
{
    struct mp_watch *watch = context;
    mp_profile_add(watch->profile, section);
    mp_findings_add(watch->findings, section);
    mp_recent_add(&watch->recent, section);
    mp_recent_locks_add(&watch->recent_locks, section);
    mp_recent_heap_add(&watch->recent_heap, section);
    watch->running += section->end == MP_END_RUNNING;
}

static void drop_snapshot(struct mp_watch *watch)
{
    if (!watch->profile)
        return;
    mp_findings_free(watch->findings);
    mp_profile_free(watch->profile);
    mp_strings_free(&watch->warnings);
    watch->warnings = (mp_strings){0};
}

int mp_watch_refresh(struct mp_watch *watch)
{
    drop_snapshot(watch);
    watch->profile = mp_profile_new(NULL);
    watch->findings = mp_findings_new(watch->symbolizer, &watch->path, 1);
    watch->running = 0;
    mp_recent_begin(&watch->recent, mp_now_ns());
    mp_recent_locks_begin(&watch->recent_locks, watch->symbolizer, watch->recent.window_ns);
    mp_recent_heap_begin(&watch->recent_heap, watch->symbolizer, watch->recent.window_ns);

    struct mp_inputs inputs = {
        .paths = &watch->path, .count = 1, .visit = add_section, .context = watch};
    int result = mp_inputs_read(&inputs);
    MP_EACH (warning, inputs.warnings)
        *MP_PUSH(watch->warnings) = mp_strdup(*warning);
    watch->error = result ? mp_strdup(inputs.error) : NULL;
    mp_inputs_release(&inputs);

    mp_recent_heap_finish(&watch->recent_heap);
    mp_profile_finish(watch->profile);
    mp_findings_finish(watch->findings, watch->profile);
    watch->profile->barriers = watch->findings->barriers;
    const char *warning;
    for (size_t i = 0; (warning = mp_symbolizer_warning(watch->symbolizer, i)); i++)
        *MP_PUSH(watch->warnings) = mp_strdup(warning);
    return result;
}

void mp_watch_release(struct mp_watch *watch)
{
    drop_snapshot(watch);
    mp_recent_release(&watch->recent);
    mp_recent_locks_release(&watch->recent_locks);
    mp_recent_heap_release(&watch->recent_heap);
    free(watch->error);
}
