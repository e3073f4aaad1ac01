// The exchange of ring.py, in the C++ binding of MPI 2.
#include <mpi.h>

int main()
{
    double sent[100] = {1}, received[100];
    MPI::Init();
    int other = 1 - MPI::COMM_WORLD.Get_rank();
    for (int turn = 0; turn < 5; turn++) {
        MPI::Request requests[2];
        requests[0] = MPI::COMM_WORLD.Irecv(received, 100, MPI::DOUBLE, other, 0);
        requests[1] = MPI::COMM_WORLD.Isend(sent, 10, MPI::DOUBLE, other, 0);
        MPI::Request::Waitall(2, requests);
    }
    MPI::COMM_WORLD.Allreduce(MPI_IN_PLACE, sent, 3, MPI::DOUBLE, MPI::SUM);
    MPI::COMM_WORLD.Allgather(MPI_IN_PLACE, 0, MPI::DATATYPE_NULL, received, 2, MPI::DOUBLE);
    MPI::COMM_WORLD.Barrier();
    MPI::Finalize();
    return sent[0] != 2;
}
