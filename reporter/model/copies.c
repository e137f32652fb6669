#include "model/copies.h"

#include "base/text.h"
#include "model/builder.h"

struct sighting {
    char *folder, *build_id;
    uint64_t run;
    const char *first_folder; /* of those that hold this same object */
};

/* What was seen of one object name. */
struct object {
    char *object;
    MP_VECTOR(struct sighting) sightings;
    bool settled, differ;
    UT_hash_handle hh;
};

struct renaming {
    char *recorded, *joined; /* identities */
    UT_hash_handle hh;
};

struct mp_copies {
    struct object *objects;
    struct renaming *renamings;
};

struct mp_copies *mp_copies_new(void)
{
    return mp_allocate(1, sizeof(struct mp_copies));
}

/* Only objects that make calls are modules. One that was opened through a link has another path. */
static const char *build_id_of(const struct mp_section *section,
                               const struct mp_dump_function *function)
{
    for (const struct mp_dump_module *module = section->modules; module; module = module->next) {
        const char *name = mp_after(module->path, function->folder);
        if (name && !strcmp(name, function->object))
            return module->build_id;
    }
    return "";
}

static void add_sighting(struct mp_copies *copies, const struct mp_section *section,
                         const struct mp_dump_function *function)
{
    struct object *known;
    HASH_FIND_STR(copies->objects, function->object, known);
    if (!known) {
        known = mp_allocate(1, sizeof *known);
        known->object = mp_strdup(function->object);
        HASH_ADD_KEYPTR(hh, copies->objects, known->object, strlen(known->object), known);
    }
    const char *build_id = build_id_of(section, function);
    MP_EACH (seen, known->sightings)
        if (seen->run == section->run && !strcmp(seen->folder, function->folder) &&
            !strcmp(seen->build_id, build_id))
            return;
    *MP_PUSH(known->sightings) = (struct sighting){.folder = mp_strdup(function->folder),
                                                   .build_id = mp_strdup(build_id),
                                                   .run = section->run};
}

void mp_copies_add(struct mp_copies *copies, const struct mp_section *section)
{
    const struct mp_dump_function *last = NULL;
    for (const struct mp_dump_function *each = section->functions; each; each = each->next) {
        if (!*each->folder ||
            (last && !strcmp(last->object, each->object) && !strcmp(last->folder, each->folder)))
            continue;
        add_sighting(copies, section, each);
        last = each;
    }
}

static bool are_one(const struct sighting *a, const struct sighting *b)
{
    return !strcmp(a->folder, b->folder) || (*a->build_id && !strcmp(a->build_id, b->build_id));
}

static void settle(struct object *known)
{
    known->settled = true;
    bool several = false;
    MP_EACH (each, known->sightings) {
        each->first_folder = each->folder;
        several |= strcmp(each->folder, known->sightings.items[0].folder) != 0;
    }
    if (!several)
        return;
    for (bool changed = true; changed;) {
        changed = false;
        MP_EACH (a, known->sightings)
            MP_EACH (b, known->sightings)
                if (strcmp(b->first_folder, a->first_folder) < 0 && are_one(a, b)) {
                    a->first_folder = b->first_folder;
                    changed = true;
                }
    }
    MP_EACH (a, known->sightings)
        MP_EACH (b, known->sightings)
            known->differ |= (a->run == b->run || (*a->build_id && *b->build_id)) &&
                             strcmp(a->first_folder, b->first_folder) != 0;
}

static const char *joined_folder(struct mp_copies *copies, const char *object, const char *folder)
{
    struct object *known;
    HASH_FIND_STR(copies->objects, object, known);
    if (known && !known->settled)
        settle(known);
    if (!known || !known->differ)
        return "";
    MP_EACH (each, known->sightings)
        if (!strcmp(each->folder, folder))
            return each->first_folder;
    return folder;
}

const char *mp_joined_identity(const struct mp_copies *copies, const char *identity)
{
    const struct renaming *found;
    HASH_FIND_STR(copies->renamings, identity, found);
    return found ? found->joined : identity;
}

static void add_renaming(struct mp_copies *copies, const char *recorded, const char *joined)
{
    struct renaming *renaming = mp_allocate(1, sizeof *renaming);
    renaming->recorded = mp_strdup(recorded);
    renaming->joined = mp_strdup(joined);
    HASH_ADD_KEYPTR(hh, copies->renamings, renaming->recorded, strlen(recorded), renaming);
}

static void absorb(struct mp_measured *to, struct mp_measured *from)
{
    mp_stats_merge(&to->stats, &from->stats);
    to->measured_ns = MP_MAX(to->measured_ns, from->measured_ns);
    to->gone_ns = MP_MAX(to->gone_ns, from->gone_ns);
    mp_stats_free(&from->stats); /* or its time would count as filtered out */
    for (enum mp_by by = 0; by < MP_BY_COUNT; by++)
        mp_breakdown_merge(&to->by[by], &from->by[by]);
    mp_paths_merge(&to->paths, &from->paths);
    MP_EACH (share, from->ranks)
        *MP_PUSH(to->ranks) = *share;
}

static int compare_places(const struct mp_measured *a, const struct mp_measured *b)
{
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->object, b->object);
    order = order ? order : strcmp(a->folder, b->folder);
    return order ? order : strcmp(a->source, b->source);
}

/* The same copy comes first, and gives its identity to all, in any profile of the called ones. */
static int compare_functions(const void *left, const void *right)
{
    const struct mp_measured *a = *(struct mp_measured *const *)left;
    const struct mp_measured *b = *(struct mp_measured *const *)right;
    int order = compare_places(a, b);
    order = order ? order : MP_COMPARE(!mp_stats_calls(&a->stats), !mp_stats_calls(&b->stats));
    return order ? order : strcmp(a->identity, b->identity);
}

static bool is_first_copy(const void *copies, const struct mp_measured *function)
{
    return mp_joined_identity(copies, function->identity) == function->identity;
}

void mp_join_copies(struct mp_profile *profile, struct mp_copies *copies)
{
    HASH_CLEAR(hh, profile->builder->functions);
    MP_EACH (each, profile->functions) {
        char *folder = mp_strdup(joined_folder(copies, (*each)->object, (*each)->folder));
        free((*each)->folder);
        (*each)->folder = folder;
    }
    MP_SORT(profile->functions, compare_functions);
    struct mp_measured *first = NULL;
    MP_EACH (each, profile->functions) {
        if (first && !compare_places(first, *each)) {
            add_renaming(copies, (*each)->identity, first->identity);
            absorb(first, *each);
        } else {
            first = *each;
        }
    }
    mp_profile_filter(profile, is_first_copy, copies);
}

void mp_copies_free(struct mp_copies *copies)
{
    for (struct object *known = copies->objects; known; known = known->hh.next) {
        MP_EACH (each, known->sightings) {
            free(each->folder);
            free(each->build_id);
        }
        free(known->sightings.items);
        free(known->object);
    }
    for (struct renaming *each = copies->renamings; each; each = each->hh.next) {
        free(each->recorded);
        free(each->joined);
    }
    MP_FREE_TABLE(copies->objects);
    MP_FREE_TABLE(copies->renamings);
    free(copies);
}
