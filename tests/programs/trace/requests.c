// Requests that end, and communicators that are made, in ways after which messages could be paired
// wrongly. In each, rank 1 then waits for a message that rank 0 sends late.
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "planted.h"

#if MPI_VERSION < 4
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

#define WORLD MPI_COMM_WORLD
#define WAIT(request) MPI_Wait(&(request), MPI_STATUS_IGNORE)
#define RECEIVE(comm) MPI_Recv(words, 1, MPI_INT, 0, tag, comm, MPI_STATUS_IGNORE)
#define LATE(name, comm, ...)                                           \
    do {                                                                \
        if (rank == 0)                                                  \
            ARRIVE(name, 1, MPI_Send(words, 1, MPI_INT, 1, tag, comm)); \
        else                                                            \
            ARRIVE(name, 0, __VA_ARGS__);                               \
    } while (0)

static int rank, tag, words[2], spare[2][1000];
static MPI_Request first, second;

static void send_early(int count, MPI_Comm comm)
{
    if (rank == 0)
        MPI_Send(words, count, MPI_INT, 1, tag, comm);
}

static void post(MPI_Request *request, int source)
{
    *request = MPI_REQUEST_NULL;
    if (rank == 1)
        MPI_Irecv(spare[request == &first], 1, MPI_INT, source, tag, WORLD, request);
}

static void cancelled_and_freed(void)
{
    if (rank == 1) {
        MPI_Irecv(spare, 1000, MPI_INT, 0, tag, WORLD, &first); // never filled
        MPI_Cancel(&first);
        MPI_Request_free(&first);
    }
    MPI_Barrier(WORLD);
    LATE("freed", WORLD, RECEIVE(WORLD));
}

static void earlier_one_cancelled(void)
{
    post(&first, 0);
    post(&second, 0);
    if (rank == 1)
        MPI_Cancel(&first);
    MPI_Barrier(WORLD);
    LATE("cancelled", WORLD, WAIT(second));
    WAIT(first);
}

static void cancelled_too_late(void)
{
    send_early(1, WORLD);
    if (rank == 1)
        MPI_Probe(0, tag, WORLD, MPI_STATUS_IGNORE);
    post(&first, 0);
    post(&second, 0);
    if (rank == 1)
        MPI_Cancel(&first);
    LATE("too-late", WORLD, WAIT(second));
    WAIT(first);
}

static void wildcard_seen_last(void)
{
    post(&first, MPI_ANY_SOURCE);
    post(&second, 0);
    send_early(1, WORLD);
    send_early(1, WORLD);
    LATE("wildcard", WORLD, RECEIVE(WORLD));
    MPI_Waitall(2, (MPI_Request[]){second, first}, (MPI_Status[2]){0});
}

static void truncated(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    send_early(2, WORLD);
    send_early(2, WORLD);
    if (rank == 1)
        RECEIVE(WORLD);
    post(&first, MPI_ANY_SOURCE);
    WAIT(first);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    LATE("truncated", WORLD, RECEIVE(WORLD));
}

static void seen_and_freed(void)
{
    post(&first, MPI_ANY_SOURCE);
    send_early(1, WORLD);
    for (int done = rank == 0; !done; nap(1))
#if MPI_VERSION >= 5
        MPI_Request_get_status_all(1, &first, &done, MPI_STATUSES_IGNORE);
#else
        MPI_Request_get_status(first, &done, MPI_STATUS_IGNORE);
#endif
    if (rank == 1)
        MPI_Request_free(&first);
    LATE("seen", WORLD, RECEIVE(WORLD));
}

static void copies_in_opposite_orders(void)
{
    MPI_Comm alone, parents[2], copies[2];
    MPI_Comm_split(WORLD, rank ? MPI_UNDEFINED : 0, 0, &alone);
    MPI_Comm_dup(WORLD, &parents[0]);
    MPI_Comm_split(WORLD, 0, rank, &parents[1]);
    MPI_Comm_idup(parents[rank], &copies[rank], &first);
    MPI_Comm_idup(parents[!rank], &copies[!rank], &second);
    MPI_Waitall(2, (MPI_Request[]){first, second}, (MPI_Status[2]){0});
    send_early(1, copies[1]);
    LATE("copies", copies[0], RECEIVE(copies[0]));
    if (rank == 1)
        RECEIVE(copies[1]);
}

static void starts_in_opposite_orders(void)
{
    MPI_Allreduce_init(MPI_IN_PLACE, spare[0], 100, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &first);
    MPI_Allreduce_init(MPI_IN_PLACE, spare[1], 10, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &second);
    if (rank == 1)
        MPI_Start(&second);
    MPI_Start(&first);
    WAIT(first);
    if (rank == 0)
        ARRIVE("starts", 1, MPI_Start(&second));
    else
        ARRIVE("starts", 0, WAIT(second));
    WAIT(second);
    MPI_Request_free(&first);
    MPI_Request_free(&second);
}

// Nobody can know which message the first receive takes, so neither of the two is matched.
static void wildcard_freed_unseen(void)
{
    post(&first, MPI_ANY_SOURCE);
    if (rank == 1)
        MPI_Request_free(&first);
    MPI_Barrier(WORLD);
    send_early(1, WORLD);
    send_early(1, WORLD);
    if (rank == 1)
        RECEIVE(WORLD);
}

int main(void)
{
    void (*const ways[])(void) = {
        cancelled_and_freed,
        earlier_one_cancelled,
        cancelled_too_late,
        wildcard_seen_last,
        truncated,
        seen_and_freed,
        copies_in_opposite_orders,
        starts_in_opposite_orders,
        wildcard_freed_unseen,
    };
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    for (; tag < (int)(sizeof ways / sizeof *ways); tag++) {
        MPI_Barrier(WORLD);
        ways[tag]();
    }
    MPI_Finalize();
}
