/* The entry points of libgomp and libomp at which a team of threads starts or meets. */
#pragma once

#include "base/compiler.h"
#include "base/text.h"

/* After a fork's name: the function that stands for the region's body on each thread. */
#define MP_OMP_BODY_SUFFIX ".body"

enum mp_omp_entry {
    MP_OMP_OTHER,
    MP_OMP_GNU_FORK,  /* the body is its first argument */
    MP_OMP_LLVM_FORK, /* its third */
    MP_OMP_BARRIER,
};

/* By whole names: a compiler's clone of one of these may take other arguments. */
static inline enum mp_omp_entry mp_omp_entry_of(const char *name)
{
    static const struct {
        const char *name;
        enum mp_omp_entry entry;
    } entries[] = {
        {"GOMP_parallel", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_static", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_dynamic", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_guided", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_runtime", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_nonmonotonic_dynamic", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_nonmonotonic_guided", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_nonmonotonic_runtime", MP_OMP_GNU_FORK},
        {"GOMP_parallel_loop_maybe_nonmonotonic_runtime", MP_OMP_GNU_FORK},
        {"GOMP_parallel_reductions", MP_OMP_GNU_FORK},
        {"GOMP_parallel_sections", MP_OMP_GNU_FORK},
        {"__kmpc_fork_call", MP_OMP_LLVM_FORK},
        {"GOMP_barrier", MP_OMP_BARRIER},
        {"GOMP_barrier_cancel", MP_OMP_BARRIER},
        {"GOMP_loop_end", MP_OMP_BARRIER},
        {"GOMP_loop_end_cancel", MP_OMP_BARRIER},
        {"GOMP_sections_end", MP_OMP_BARRIER},
        {"GOMP_sections_end_cancel", MP_OMP_BARRIER},
        {"__kmpc_barrier", MP_OMP_BARRIER},
        {"__kmpc_cancel_barrier", MP_OMP_BARRIER},
        {"__kmpc_copyprivate", MP_OMP_BARRIER},
        /* A large team reduces inside a barrier, even with `nowait`. */
        {"__kmpc_reduce", MP_OMP_BARRIER},
        {"__kmpc_reduce_nowait", MP_OMP_BARRIER},
        {"__kmpc_end_reduce", MP_OMP_BARRIER},
    };
    if (!mp_after(name, "GOMP_") && !mp_after(name, "__kmpc_"))
        return MP_OMP_OTHER;
    for (size_t i = 0; i < MP_COUNT(entries); i++)
        if (mp_equal(name, entries[i].name))
            return entries[i].entry;
    return MP_OMP_OTHER;
}

static inline bool mp_omp_is_fork(enum mp_omp_entry entry)
{
    return entry == MP_OMP_GNU_FORK || entry == MP_OMP_LLVM_FORK;
}
