#include "model/by.h"

#include "base/text.h"
#include "common/units.h"
#include "model/profile.h"
#include "symbols/sites.h"

#include <inttypes.h>

static char *thread_key(const struct mp_dump_thread *thread)
{
    if (!thread->earlier)
        return mp_sprintf("%" PRIu64 " %s", thread->tid, thread->name);
    if (!thread->tid)
        return mp_sprintf("(%" PRIu64 " finished thread%s)", thread->earlier,
                          thread->earlier == 1 ? "" : "s");
    return mp_sprintf("%" PRIu64 " %s (and %" PRIu64 " finished)", thread->tid, thread->name,
                      thread->earlier);
}

static struct mp_label by_thread(const struct mp_section *section,
                                 const struct mp_dump_thread *thread)
{
    char *key = thread_key(thread);
    /* The kernel gives an id out again. */
    return (struct mp_label){key, mp_sprintf("%" PRIx64 " %s", section->image, key), thread->tid,
                             .is_owned = true};
}

static struct mp_label by_process(const struct mp_section *section,
                                  const struct mp_dump_thread *thread)
{
    (void)thread;
    const char *program = section->command.count ? mp_base_name(section->command.items[0]) : "";
    char *key = mp_sprintf("%" PRIu64 " %s", section->pid, program);
    if (section->earlier)
        mp_append(&key, " (and %" PRIu64 " finished)", section->earlier);
    return (struct mp_label){key, mp_sprintf("%" PRIx64, section->image), section->pid,
                             .is_owned = true};
}

static struct mp_label by_rank(const struct mp_section *section,
                               const struct mp_dump_thread *thread)
{
    (void)thread;
    if (section->rank < 0)
        return (struct mp_label){.key = "(no rank)", .number = MP_NO_NUMBER};
    return (struct mp_label){.key = mp_sprintf("%" PRId64, section->rank),
                             .number = (uint64_t)section->rank,
                             .is_owned = true};
}

static struct mp_label by_host(const struct mp_section *section,
                               const struct mp_dump_thread *thread)
{
    (void)thread;
    return (struct mp_label){.key = *section->host ? section->host : "(unknown)"};
}

static struct mp_label by_caller(const struct mp_profile_options *options,
                                 const struct mp_section *section, const struct mp_dump_row *row)
{
    if (!row->site)
        return (struct mp_label){.key = "(other callers)"};
    const struct mp_stack *stack = mp_symbolize_site(options->symbolizer, section, row->site);
    return (struct mp_label){stack->key, stack->identity, .stack = stack};
}

static struct mp_label by_size(const struct mp_profile_options *options,
                               const struct mp_section *section, const struct mp_dump_row *row)
{
    (void)options, (void)section;
    if (!row->size_class)
        return (struct mp_label){.key = "(size not kept)", .number = MP_NO_NUMBER};
    return (struct mp_label){.key = mp_strdup(mp_show_size_class(row->size_class).text),
                             .number = row->size_class,
                             .is_owned = true};
}

const struct mp_by_kind mp_by_kinds[MP_BY_COUNT] = {
    [MP_BY_THREAD] = {.label_thread = by_thread, .number_field = "tid"},
    [MP_BY_PROCESS] = {.label_thread = by_process, .number_field = "pid", .works_in_window = true},
    [MP_BY_CALLER] = {.label_row = by_caller},
    [MP_BY_SIZE] = {.label_row = by_size, .applies_to = mp_role_has_size, .has_own_order = true},
    [MP_BY_TIME] = {.has_own_order = true, .works_in_window = true},
    [MP_BY_RANK] = {.label_thread = by_rank,
                    .number_field = "rank",
                    .has_own_order = true,
                    .works_in_window = true},
    [MP_BY_HOST] = {.label_thread = by_host, .works_in_window = true},
};

const char *mp_by_name(enum mp_by by)
{
#define NAME(member, name) name,
    static const char *const names[] = {MP_EACH_BY(NAME, NAME)};
    return names[by];
}
