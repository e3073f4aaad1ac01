// Two ranks exchange messages in ways that could be mismatched: `messages WAY`.
#include <mpi.h>
#include <signal.h>
#include <string.h>

#include "planted.h"

static int rank, words[4];
static MPI_Comm world;

static void send(int tag, MPI_Comm comm)
{
    MPI_Send(words, 1, MPI_INT, !rank, tag, comm);
}

static void receive(int tag, MPI_Comm comm)
{
    MPI_Recv(words, 1, MPI_INT, !rank, tag, comm, MPI_STATUS_IGNORE);
}

// The message that is waited for first was sent last.
static void cross(const char *name, MPI_Comm second)
{
    MPI_Request requests[2];
    if (rank == 0) {
        send(0, world);
        ARRIVE(name, 1, MPI_Send(words, 1, MPI_INT, 1, 0, second));
        return;
    }
    int first = second != world;
    MPI_Irecv(&words[first], 1, MPI_INT, 0, 0, first ? second : world, &requests[first]);
    MPI_Irecv(&words[!first], 1, MPI_INT, 0, 0, world, &requests[!first]);
    ARRIVE(name, 0, MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

// Each rank sends 8 messages.
static void all_forms(void)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Irecv(words, 1, MPI_INT, !rank, 7, world, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
    MPI_Sendrecv(words, 1, MPI_INT, !rank, 7, words + 1, 1, MPI_INT, !rank, 7, world,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(words, 1, MPI_INT, MPI_PROC_NULL, 7, words + 1, 1, MPI_INT, MPI_PROC_NULL, 7,
                 world, MPI_STATUS_IGNORE);
    MPI_Recv_init(words, 1, MPI_INT, !rank, 1, world, &requests[0]);
    MPI_Send_init(words + 1, 1, MPI_INT, !rank, 1, world, &requests[1]);
    for (int i = 0; i < 5; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Irecv(NULL, 0, MPI_INT, !rank, 2, world, &requests[0]);
    MPI_Send(NULL, 0, MPI_INT, !rank, 2, world);
    for (int done = 0; !done; nap(1))
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Isend(words, 1, MPI_INT, !rank, 3, world, &requests[0]);
    MPI_Mprobe(MPI_ANY_SOURCE, 3, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(words + 1, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void pause_one_side(void)
{
    MPI_Pcontrol(rank);
    for (int i = 0; i < 3; i++)
        (rank ? receive : send)(0, world);
    MPI_Pcontrol(1);
    if (rank == 0)
        ARRIVE("pause", 1, MPI_Send(words, 1, MPI_INT, 1, 0, world));
    else
        ARRIVE("pause", 0, MPI_Recv(words, 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE));
}

static void play(int turns, int ms)
{
    for (int i = 0; i < turns; i++) {
        (rank ? receive : send)(0, world);
        (rank ? send : receive)(0, world);
        nap(ms);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm copy;
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_dup(world, &copy);
    if (strcmp(argv[1], "forms") == 0) {
        all_forms();
    } else if (strcmp(argv[1], "pause") == 0) {
        pause_one_side();
    } else if (strcmp(argv[1], "bcast") == 0) {
        ARRIVE("bcast", rank, MPI_Bcast(words, 1, MPI_INT, 1, world));
    } else if (strcmp(argv[1], "ssend") == 0 && rank == 0) {
        ARRIVE("ssend", 0, MPI_Ssend(words, 1, MPI_INT, 1, 0, world));
    } else if (strcmp(argv[1], "ssend") == 0) {
        ARRIVE("ssend", 1, MPI_Recv(words, 1, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE));
    } else if (strcmp(argv[1], "probe") == 0 && rank == 0) {
        ARRIVE("probe", 0, MPI_Probe(1, 0, world, MPI_STATUS_IGNORE));
        nap(DELAY_MS);
        MPI_Recv(words, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
    } else if (strcmp(argv[1], "probe") == 0) {
        ARRIVE("probe", 1, MPI_Send(words, 1, MPI_INT, 0, 0, world));
    } else if (strcmp(argv[1], "play") == 0) {
        play(100, 5);
    } else if (strcmp(argv[1], "die") == 0) {
        play(10, 0);
        if (rank == 0)
            send(9, world);
        MPI_Barrier(world);
        if (rank == 1) {
            nap(DELAY_MS);
            raise(SIGKILL);
        }
        receive(0, world);
    } else {
        cross(argv[1], strcmp(argv[1], "copy") == 0 ? copy : world);
    }
    MPI_Finalize();
}
