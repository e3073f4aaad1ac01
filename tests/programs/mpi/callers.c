// Reaches MPI through wrappers of its own, and through a recursion. It runs on any number of ranks.
#include <mpi.h>
#include <stdlib.h>

static volatile int calls;

__attribute__((always_inline)) static inline void inlined_barrier(void)
{
    MPI_Barrier(MPI_COMM_SELF); // in the inlined wrapper
    calls++;
}

__attribute__((noipa)) static void own_barrier(void)
{
    inlined_barrier(); // in the outer wrapper
}

// These two have frames of one size, so only their return addresses tell them apart.
__attribute__((noipa)) static void left(void)
{
    own_barrier(); // on the left
    calls++;
}

__attribute__((noipa)) static void right(void)
{
    own_barrier(); // on the right
    calls++;
}

// Each of its 2^depth calls has a path of its own.
__attribute__((noipa)) static void branch(int depth)
{
    int flag;
    if (!depth) {
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE); // at a leaf
        return;
    }
    branch(depth - 1);
    branch(depth - 1);
    calls++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int turn = 0; turn < 30; turn++) {
        if (turn % 3)
            left();
        else
            right();
    }
    branch(argc > 1 ? atoi(argv[1]) : 0);
    return MPI_Finalize();
}
