// Rank 1 is late for a window's fence, and then holds its lock for long.
#include <mpi.h>

#include "planted.h"

int main(void)
{
    int late, *words;
    MPI_Win window;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &late);
    MPI_Win_allocate(16, sizeof *words, MPI_INFO_NULL, MPI_COMM_WORLD, &words, &window);
    MPI_Win_fence(0, window);
    ARRIVE("fence", late, MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    // MPI may put off taking a lock, but not one on the caller's own memory.
    if (late) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window); // taken
        MPI_Put(&late, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (late) {
        ARRIVE("lock", 1, MPI_Win_unlock(0, window));
    } else {
        ARRIVE("lock", 0, MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window));
        MPI_Win_unlock(0, window);
    }
    MPI_Win_free(&window);
    return MPI_Finalize();
}
