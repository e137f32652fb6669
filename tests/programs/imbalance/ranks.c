/* ranks collective|ring SLOW: an MPI job whose ranks meet after each step. */
#include "solve.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 2 * STEPS; step++) {
        double mine = solve_step(step, rank, (int)strtol(argv[2], NULL, 10)), theirs[2];
        if (!strcmp(argv[1], "collective")) {
            MPI_Allreduce(&mine, theirs, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            continue;
        }
        MPI_Request requests[4];
        MPI_Status statuses[4];
        for (int side = 0; side < 2; side++) {
            int other = (rank + (side ? 1 : size - 1)) % size;
            MPI_Irecv(&theirs[side], 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[side]);
            MPI_Isend(&mine, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[2 + side]);
        }
        MPI_Waitall(4, requests, statuses);
    }
    return MPI_Finalize();
}
