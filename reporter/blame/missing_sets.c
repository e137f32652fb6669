#include "blame/missing_sets.h"

#include "base/text.h"
#include "symbols/shims.h"

static const struct {
    struct mp_missing_set set;
    const char *objects[3];
    const char *functions[3]; /* with one of these, the set is there, or the user's own choice */
} known[] = {
    {{"@postgres",
      "PostgreSQL has locks of its own, and its waits for them pass for idle time in sem_wait"},
     {"postgres", "postmaster"},
     {"LWLockAcquire"}},
    {{"@omp", "OpenMP's critical sections, locks and barriers were not measured"},
     {"libgomp*.so*", "libomp.so*", "libiomp5.so*"},
     {"GOMP_*", "__kmpc_*", "omp_*"}},
    {{"@mpi", "The time that ranks wait for each other was not measured"},
     {"libmpi.so*", "libmpich.so*"},
     {"MPI_*", "PMPI_*"}},
};

static bool matches(const char *text, const char *const patterns[3])
{
    size_t count = 0;
    while (count < 3 && patterns[count])
        count++;
    return mp_matches_any(text, patterns, count);
}

void mp_look_for_missing_sets(unsigned *missing, const struct mp_section *section)
{
    for (size_t i = 0; i < MP_COUNT(known); i++) {
        bool is_wanted = false;
        for (const struct mp_dump_module *module = section->modules; module; module = module->next)
            is_wanted |= matches(mp_base_name(module->path), known[i].objects);
        for (const struct mp_dump_function *each = section->functions; each && is_wanted;
             each = each->next)
            is_wanted = !matches(each->name, known[i].functions);
        *missing |=
            (unsigned)(is_wanted && !strcasestr(section->settings.functions, known[i].set.name))
            << i;
    }
}

const struct mp_missing_set *mp_next_missing_set(unsigned *missing)
{
    if (!*missing)
        return NULL;
    int index = __builtin_ctz(*missing);
    *missing &= *missing - 1;
    return &known[index].set;
}

char *mp_advise_set(const struct mp_missing_set *set)
{
    return mp_sprintf("%s. Add %s: MONITORPROF_FUNCTIONS=@alloc,@lock,%s.", set->reason, set->name,
                      set->name);
}
