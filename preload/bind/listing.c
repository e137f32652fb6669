#include "bind/listing.h"

#include "base/text.h"
#include "bind/mpi_sizes.h"
#include "bind/omp_regions.h"
#include "loader/file.h"
#include "patterns/lock_rules.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

static char object_name[NAME_MAX + 1], folder[PATH_MAX];

/* A memfd is in no folder, and its name need not be its own. */
static void name_by_contents(const struct mp_object *object, const char *name)
{
    uint64_t id = 0;
    mp_object_build_id(object, (uint8_t *)&id, sizeof id);
    mp_format(object_name, sizeof object_name, "%s", name);
    mp_format(folder, sizeof folder, "memfd:%lx", __builtin_bswap64(id));
}

void mp_begin_listing(const struct mp_loaded *object)
{
    const struct mp_object *mapped = &object->mapped;
    mp_mapped_path(mapped, folder);
    const char *memfd = mp_after(folder, "/memfd:");
    if (memfd) {
        name_by_contents(mapped, memfd);
        return;
    }
    bool is_descriptor = *mapped->path == '/' && mp_has_passing_name(mapped);
    mp_format(object_name, sizeof object_name, "%s",
              mp_base_name(is_descriptor ? folder : mapped->path));
    folder[mp_base_name(folder) - folder] = '\0';
}

uint32_t mp_list_function(const char *reply, const struct mp_plan_function *function,
                          enum mp_binding binding)
{
    struct mp_function_name name = {reply + function->name, object_name, folder,
                                    reply + function->source};
    return mp_register_function(&name, binding, mp_mpi_role(name.name, function->purpose.role));
}

uint32_t mp_probe_of_planned(const char *reply, const struct mp_plan_function *function)
{
    return function->catalog != MP_CATALOG_SIZE && !function->has_own_row
               ? function->catalog
               : mp_list_function(reply, function, function->binding);
}

/* A function that serves readers and writers has a row for each. */
static uint32_t list_readers(const struct mp_function *writers)
{
    struct mp_function_name name = {mp_text_at(writers->name), mp_text_at(writers->object),
                                    mp_text_at(writers->folder), "shared"};
    enum mp_role role = writers->role == MP_ROLE_LOCK ? MP_ROLE_RDLOCK : MP_ROLE_TRYRDLOCK;
    return mp_register_function(&name, writers->binding, role);
}

static void give_rules(struct mp_function *descriptor, const char *text)
{
    struct mp_lock_rules *rules = mp_allocate_shared(sizeof *rules);
    if (!rules ||
        mp_parse_lock_rules((struct mp_span){text, mp_length(text)}, descriptor->role, rules))
        return;
    uint32_t readers = rules->shared_if ? list_readers(descriptor) : MP_NO_PROBE;
    if (readers != MP_NO_PROBE) {
        rules->reader_probe = readers;
        mp_store_release(&mp_function_of(readers)->rules, mp_ref_of(rules));
    }
    mp_store_release(&descriptor->rules, mp_ref_of(rules));
}

void mp_connect_detour(struct mp_detour *detour, const char *reply,
                       const struct mp_plan_function *function, uint32_t probe)
{
    detour->probe = probe;
    if (probe == MP_NO_PROBE)
        return;
    struct mp_function *descriptor = mp_function_of(probe);
    detour->has_role = descriptor->role != MP_ROLE_PLAIN;
    /* One that was bound before keeps its role, and so its keys. */
    if (descriptor->role == function->purpose.role && !descriptor->argument) {
        descriptor->factor = function->purpose.factor;
        descriptor->argument = function->purpose.argument;
        if (function->rules)
            give_rules(descriptor, reply + function->rules);
    }
    mp_mpi_connect(detour, function->purpose.role);
    mp_omp_connect(detour);
}
