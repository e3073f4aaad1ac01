// Usage: waits READ_MS WRITE_MS. Its time is off the CPU, so it is the same on a busy machine.
// Every rank reads the whole mesh, and they share the solving.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) static void read_mesh(int ms)
{
    usleep(1000 * ms);
    sink = 1;
}

__attribute__((noinline)) static void solve(int ranks)
{
    usleep(600000 / ranks);
    sink = 2;
}

__attribute__((noinline)) static void write_output(int ms)
{
    usleep(1000 * ms);
    sink = 3;
}

int main(int count, char **words)
{
    int ranks;
    MPI_Init(&count, &words);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    read_mesh(atoi(words[1]));
    solve(ranks);
    write_output(atoi(words[2]));
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
