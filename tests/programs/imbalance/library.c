/* Stands in for an MPI library: with -DMPICH for that, with -DOPEN_MPI for that, or for neither. */
#include <stdint.h>

static volatile int calls;

#ifdef MPICH
int MPIR_Dup_fn(void)
{
    return 0;
}
#endif

#ifdef OPEN_MPI
static const char *const class[] = {"opal_datatype_t"};
struct datatype {
    const void *class;
    uint64_t references, flags, size;
} ompi_mpi_datatype_null = {class, 1, 0, 0}, ompi_mpi_short = {class, 1, 0, 2},
  ompi_mpi_float = {class, 1, 0, 4}, ompi_mpi_double = {class, 1, 0, 8};
#endif

int MPI_Send(const void *buffer, uint64_t count, uintptr_t datatype)
{
    (void)buffer, (void)count, (void)datatype;
    return ++calls < 0;
}
