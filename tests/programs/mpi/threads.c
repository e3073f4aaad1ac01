// Threads of one rank post receives that others complete, while handles are freed and used again.
#include <pthread.h>

#include "expect.h"

enum {
    THREADS = 4,
    TURNS = 3000
};

static int inboxes[THREADS][64];
static MPI_Request handed_over[THREADS];
static pthread_barrier_t all_posted;

static void *work(void *argument)
{
    int own = (int)(long)argument, data[64] = {0}, other = (own + 1) % THREADS;
    for (int turn = 0; turn < TURNS; turn++) {
        int count = 1 + (turn + own) % 16;
        MPI_Request requests[2];
        MOVES(0, 4 * count, MPI_Irecv, inboxes[own], 64, MPI_INT, 0, own, MPI_COMM_WORLD, requests);
        MOVES(4 * count, 0, MPI_Issend, data, count, MPI_INT, 0, own, MPI_COMM_WORLD, requests + 1);
        FLOWS(0, 0, 4 * count);
        CALLS(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    MOVES(0, 12, MPI_Irecv, inboxes[own], 64, MPI_INT, 0, own, MPI_COMM_WORLD, &handed_over[own]);
    pthread_barrier_wait(&all_posted);
    MOVES(12, 0, MPI_Send, data, 3, MPI_INT, 0, other, MPI_COMM_WORLD);
    FLOWS(0, 0, 12);
    CALLS(MPI_Wait, &handed_over[other], MPI_STATUS_IGNORE);
    return NULL;
}

int main(void)
{
    int provided;
    pthread_t threads[THREADS];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    open_expected(MPI_COMM_WORLD);
    pthread_barrier_init(&all_posted, NULL, THREADS);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return MPI_Finalize();
}
