/* Gives the stand-in library 100 doubles as MPICH and as Open MPI would, and three bad handles. */
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

int MPI_Send(const void *buffer, uint64_t count, uintptr_t datatype);
extern const uint64_t ompi_mpi_double[4] __attribute__((weak));

int main(void)
{
    /* The count is an int, so the upper half of its register may hold anything. */
    const uint64_t count = UINT64_C(0xabc) << 32 | 100;
    const uint64_t other_object[4] = {8, 8, 8, 8};
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return MPI_Send(NULL, count, ompi_mpi_double ? (uintptr_t)ompi_mpi_double : 0x4c00080b) +
           MPI_Send(NULL, count, 0) + MPI_Send(NULL, count, (uintptr_t)unreadable) +
           MPI_Send(NULL, count, ompi_mpi_double ? (uintptr_t)other_object : 0x8c000003);
}
