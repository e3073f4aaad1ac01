// Calls whose bytes a status tells late, or not at all.
#include <string.h>

#include "expect.h"

int main(void)
{
    int numbers[50] = {0}, flag = 0;
    MPI_Request request;
    MPI_Status status;
    MPI_File file;
    MPI_Init(NULL, NULL);
    open_expected(MPI_COMM_WORLD);

    MOVES(0, 12, MPI_Irecv, numbers, 40, MPI_INT, rank, 0, MPI_COMM_WORLD, &request);
    MOVES(12, 0, MPI_Send, numbers + 40, 3, MPI_INT, rank, 0, MPI_COMM_WORLD);
    FLOWS(rank, rank, 12);
    while (!flag)
        CALLS(MPI_Request_get_status, request, &flag, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);

    CALLS(MPI_File_open, MPI_COMM_WORLD, "expected.data", MPI_MODE_CREATE | MPI_MODE_RDWR,
          MPI_INFO_NULL, &file);
    MOVES(8, 0, MPI_File_write_at, file, 8L * rank, numbers, 2, MPI_INT, &status);
    memset(&status, 0x11, sizeof status);
    MOVES(0, 4L * rank, MPI_File_read_at_all, file, 8L * rank, numbers, rank, MPI_INT, &status);
    CALLS(MPI_File_close, &file);
    return MPI_Finalize();
}
