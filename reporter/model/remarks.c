/* Gathers what processes had to say, each thing once. */
#include "model/builder.h"

#include <inttypes.h>

struct mp_tally {
    char *identity;
    struct mp_notice remark;
    uint64_t last_image;
    struct mp_tally *selection; /* for a pattern: counts all the processes that asked for it */
    UT_hash_handle hh;
};

/* Counts a process once under `identity`, which it takes. */
static struct mp_tally *tally(struct mp_tally **table, char *identity,
                              const struct mp_section *section, const char *subject,
                              const char *text)
{
    struct mp_tally *found;
    HASH_FIND_STR(*table, identity, found);
    if (found) {
        free(identity);
    } else {
        found = mp_allocate(1, sizeof *found);
        found->identity = identity;
        found->remark = (struct mp_notice){mp_strdup(subject), mp_strdup(text), 0};
        HASH_ADD_KEYPTR(hh, *table, identity, strlen(identity), found);
    }
    if (!found->remark.processes || found->last_image != section->image)
        found->remark.processes += 1 + section->earlier;
    found->last_image = section->image;
    return found;
}

void mp_add_remarks(struct mp_profile_builder *builder, const struct mp_section *section)
{
    if (section->end == MP_END_LOST)
        return;
    for (const struct mp_dump_remark *note = section->notes; note; note = note->next)
        tally(&builder->notes, mp_strdup(note->text), section, note->subject, note->text);
    for (const struct mp_dump_counter *counter = section->counters; counter;
         counter = counter->next)
        if (counter->reason)
            tally(&builder->uncounted, mp_strdup(counter->name), section, counter->name,
                  counter->reason);

    const char *functions = section->settings.functions;
    struct mp_tally *selection =
        tally(&builder->selections, mp_sprintf("%" PRIx64 " %s", section->run, functions), section,
              "", "");
    for (const struct mp_dump_remark *pattern = section->unresolved; pattern;
         pattern = pattern->next) {
        char *identity = mp_sprintf("%s\n%s", selection->identity, pattern->subject);
        struct mp_tally *found =
            tally(&builder->unresolved, identity, section, pattern->subject, pattern->text);
        found->selection = selection;
        /* The shell that started the program says less about a name than the program does. */
        if (strlen(pattern->text) > strlen(found->remark.text)) {
            free(found->remark.text);
            found->remark.text = mp_strdup(pattern->text);
        }
    }
}

static void free_remark(struct mp_notice *remark)
{
    free(remark->subject);
    free(remark->text);
}

static int compare_subjects(const void *a, const void *b)
{
    const struct mp_notice *left = a, *right = b;
    int order = strcmp(left->subject, right->subject);
    return order ? order : strcmp(left->text, right->text);
}

/* Several runs may each have failed to resolve a pattern. */
static void join_equal_subjects(mp_notices *remarks)
{
    MP_SORT(*remarks, compare_subjects);
    size_t kept = 0;
    MP_EACH (remark, *remarks) {
        if (kept && !strcmp(remarks->items[kept - 1].subject, remark->subject)) {
            remarks->items[kept - 1].processes += remark->processes;
            free_remark(remark);
        } else {
            remarks->items[kept++] = *remark;
        }
    }
    remarks->count = kept;
}

/* Empties the table into `remarks`, which may be NULL. */
static void collect(struct mp_tally **table, mp_notices *remarks)
{
    for (struct mp_tally *each = *table; each; each = each->hh.next) {
        /* A process that does not list a pattern has resolved it. */
        bool resolved =
            each->selection && each->remark.processes < each->selection->remark.processes;
        if (remarks && !resolved)
            *MP_PUSH(*remarks) = each->remark;
        else
            free_remark(&each->remark);
        free(each->identity);
    }
    MP_FREE_TABLE(*table);
}

void mp_finish_remarks(struct mp_profile *profile)
{
    struct mp_profile_builder *builder = profile->builder;
    collect(&builder->notes, &profile->notes);
    collect(&builder->uncounted, &profile->uncounted);
    collect(&builder->unresolved, &profile->unresolved);
    collect(&builder->selections, NULL);
    join_equal_subjects(&profile->unresolved);
}

void mp_remarks_free(mp_notices *remarks)
{
    MP_EACH (remark, *remarks)
        free_remark(remark);
    free(remarks->items);
}
