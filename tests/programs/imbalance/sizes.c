/* Two ranks make MPI calls of known sizes, with nonsense in the arguments that MPI ignores. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

static double mine[8192], all[16384];

static void send_to_rank_1(int rank, int count, MPI_Datatype type)
{
    if (rank)
        MPI_Recv(mine, count, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(mine, count, type, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Datatype row, nonsense = (MPI_Datatype)(uintptr_t)0x7008;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_contiguous(100, MPI_DOUBLE, &row);
    MPI_Type_commit(&row);
    send_to_rank_1(rank, 100, MPI_CHAR);
    send_to_rank_1(rank, 100, MPI_INT);
    send_to_rank_1(rank, 1000, MPI_DOUBLE);
    MPI_Bcast(mine, 3, row, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, mine, 30, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank) {
        MPI_Gather(mine, 50, MPI_FLOAT, NULL, -7, nonsense, 0, MPI_COMM_WORLD);
        MPI_Scatter(NULL, -7, nonsense, mine, 25, MPI_SHORT, 0, MPI_COMM_WORLD);
    } else {
        MPI_Gather(MPI_IN_PLACE, -7, nonsense, all, 50, MPI_FLOAT, 0, MPI_COMM_WORLD);
        MPI_Scatter(all, 25, MPI_SHORT, MPI_IN_PLACE, -7, nonsense, 0, MPI_COMM_WORLD);
    }
    MPI_Reduce_scatter(all, mine, (int[]){1, 2}, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Type_free(&row);
    return MPI_Finalize();
}
