#include "bind/mpi_sizes.h"

#include "base/text.h"
#include "bind/mpi_datatypes.h"
#include "profile/unknown_size.h"
#include "runtime/registry.h"

/* In mp_detour.mpi_signature, beside 1 + an index: the count has 64 bits. */
enum { LARGE_COUNT = 0x80 };

/* Arguments count from 1. The datatype always follows its count. */
static const struct signature {
    const char *names;              /* without MPI_ and in lower case, each with a blank after it */
    uint8_t count;                  /* 0 if there is an array of them */
    uint8_t buffer, count_in_place; /* if that buffer is MPI_IN_PLACE, this count holds, or none */
} signatures[] = {
    {.names = "send bsend rsend ssend isend ibsend irsend issend recv irecv mrecv imrecv sendrecv "
              "sendrecv_replace bcast ibcast put get accumulate ",
     .count = 2},
    {.names = "reduce ireduce allreduce iallreduce scan iscan exscan iexscan reduce_local "
              "reduce_scatter_block ireduce_scatter_block file_read file_write file_read_all "
              "file_write_all file_read_shared file_write_shared file_read_ordered "
              "file_write_ordered file_read_all_begin file_write_all_begin "
              "file_read_ordered_begin file_write_ordered_begin ",
     .count = 3},
    {.names = "file_read_at file_write_at file_read_at_all file_write_at_all "
              "file_read_at_all_begin file_write_at_all_begin ",
     .count = 4},
    {"gather igather allgather iallgather alltoall ialltoall ", 2, 1, 5},
    {"gatherv igatherv allgatherv iallgatherv ", 2, 1, 0},
    {"scatter iscatter ", 5, 4, 2},
    {.names = "alltoallv ialltoallv alltoallw ialltoallw scatterv iscatterv reduce_scatter "
              "ireduce_scatter "},
};

/* What follows the name at `listed` in `name`, or NULL. */
static const char *after_listed(const char *name, const char *listed)
{
    if (*name < 'A' || *name > 'Z' || *name - 'A' + 'a' != *listed)
        return NULL;
    for (name++, listed++; *listed != ' '; name++, listed++)
        if (*name != *listed)
            return NULL;
    return name;
}

static uint8_t signature_of(const char *name)
{
    name = mp_after(name + (*name == 'P'), "MPI_");
    for (size_t i = 0; name && i < MP_COUNT(signatures); i++) {
        for (const char *at = signatures[i].names; *at; at = mp_find(at, " ") + 1) {
            const char *rest = after_listed(name, at);
            if (rest && (!*rest || mp_equal(rest, "_c")))
                return (i + 1) | (*rest ? LARGE_COUNT : 0);
        }
    }
    return 0;
}

enum mp_role mp_mpi_role(const char *name, enum mp_role role)
{
    return role == MP_ROLE_PLAIN && signature_of(name) ? MP_ROLE_SIZED : role;
}

void mp_mpi_connect(struct mp_detour *detour, enum mp_role role)
{
    /* One that was bound before keeps its role. */
    const struct mp_function *function = mp_function_of(detour->probe);
    bool is_ours = role == MP_ROLE_PLAIN && function->role == MP_ROLE_SIZED && !function->argument;
    detour->mpi_signature = is_ours && function->name ? signature_of(mp_at(function->name)) : 0;
    if (detour->mpi_signature)
        mp_mpi_find_library();
}

enum reason { ARRAY, COUNT, DATATYPE, REASONS };

static MP_COLD uint64_t unknown(enum reason reason)
{
    static uint64_t noted_in[REASONS];
    if (mp_is_yet_to_note(&noted_in[reason]))
        mp_note("limit", "some MPI calls have no size: %s",
                reason == ARRAY
                    ? "their counts are in an array, whose length only the library knows"
                : reason == COUNT ? "their count was out of range"
                                  : mp_mpi_why_no_size());
    return MP_UNKNOWN_SIZE;
}

uint64_t mp_mpi_size(const struct mp_detour *detour, const uint64_t arguments[MP_MOST_ARGUMENTS])
{
    const struct signature *signature = &signatures[(detour->mpi_signature & ~LARGE_COUNT) - 1];
    bool in_place = signature->buffer && mp_mpi_is_in_place(arguments[signature->buffer - 1]);
    unsigned position = in_place ? signature->count_in_place : signature->count;
    if (!position)
        return unknown(ARRAY);
    uint64_t size = mp_mpi_datatype_size(arguments[position]), bytes;
    /* The upper half of an int's register is undefined. */
    int64_t count = detour->mpi_signature & LARGE_COUNT ? (int64_t)arguments[position - 1]
                                                        : (int32_t)arguments[position - 1];
    if (size == MP_UNKNOWN_SIZE)
        return unknown(DATATYPE);
    return count < 0 || __builtin_mul_overflow((uint64_t)count, size, &bytes) ? unknown(COUNT)
                                                                              : bytes;
}
