// Usage: exchange ROUNDS [kill|alone]
// On four ranks: a put, and then rounds of a ring of messages whose sizes tell the sender, talk in
// each half of the ranks, and a barrier. Rank 0 is late for the first round.
#include <fathom.h>
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RING_TAG = 7,
    HALF_TAG = 8,
    MESSAGES_TO_ITSELF = 30000,
    LATE_MICROSECONDS = 200000,
};

static char sent[4096], received[4096], exposed[64];
static int rank, size;

static void pass_on(int step)
{
    MPI_Request request;
    MPI_Irecv(received, sizeof received, MPI_CHAR, (rank + size - step) % size, RING_TAG,
              MPI_COMM_WORLD, &request);
    MPI_Send(sent, 100 + rank, MPI_CHAR, (rank + step) % size, RING_TAG, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// A half is ranks 2 and 0, or 3 and 1, in that order.
static void talk_in(MPI_Comm half)
{
    MPI_Bcast(sent, 8, MPI_CHAR, 1, half);
    if (rank >= 2)
        MPI_Send(sent, 5, MPI_CHAR, 1, HALF_TAG, half);
    else
        MPI_Recv(received, 5, MPI_CHAR, 0, HALF_TAG, half, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Comm half;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    void *base;
    MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(exposed, 32, MPI_CHAR, (rank + 1) % size, 0, 32, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    for (int i = 0; argc > 2 && strcmp(argv[2], "alone") == 0 && i < MESSAGES_TO_ITSELF; i++)
        pass_on(0);
    if (rank == 0)
        usleep(LATE_MICROSECONDS);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        fathom_begin("round \"1\";\t<\xff>");
        pass_on(1);
        talk_in(half);
        MPI_Barrier(MPI_COMM_WORLD);
        if (argc > 2 && round == 1 && rank == 1)
            (void)raise(SIGKILL);
        fathom_end("round \"1\";\t<\xff>");
    }
    MPI_Finalize();
    return 0;
}
