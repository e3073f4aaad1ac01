// Has regions before, around and after its use of MPI.
#include <fathom.h>
#include <mpi.h>

int main(void)
{
    fathom_begin("all");
    fathom_begin("before");
    fathom_end("before");
    MPI_Init(0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    fathom_begin("after");
    fathom_end("after");
    fathom_end("all");
}
