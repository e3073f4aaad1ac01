// Makes calls of every family on three ranks. With LARGE, it uses the forms that end in _c.
#include "expect.h"

#ifdef LARGE
#define C(name) name##_c
typedef MPI_Count count;
typedef MPI_Aint offset;
#else
#define C(name) name
typedef int count;
typedef int offset;
#endif

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
#define WAIT(request) CALLS(MPI_Wait, request, MPI_STATUS_IGNORE)

// Each collective runs in every form, so FORMS times in all.
#if MPI_VERSION >= 4
#define FORMS 4
#define PERSISTENT(sent, received, name, ...)                          \
    CALLS(C(MPI_##name##_init), __VA_ARGS__, MPI_INFO_NULL, &request); \
    for (int turn = 0; turn < 2; turn++) {                             \
        MOVES(sent, received, MPI_Start, &request);                    \
        WAIT(&request);                                                \
    }                                                                  \
    MPI_Request_free(&request)
#else
#define FORMS 2
#define PERSISTENT(...)
#endif
#define COLLECTIVE(sent, received, name, immediate, ...)              \
    MOVES(sent, received, C(MPI_##name), __VA_ARGS__);                \
    MOVES(sent, received, C(MPI_##immediate), __VA_ARGS__, &request); \
    WAIT(&request);                                                   \
    PERSISTENT(sent, received, name, __VA_ARGS__)

static int out[256], in[256], next, previous;
static MPI_Request request, requests[3];

static void blocking(void)
{
    static char room[4096];
    void *detached;
    count detached_size;
    MPI_Status status;
    MPI_Message message;
    MPI_Buffer_attach(room, sizeof room);
    MOVES(4 * (rank + 1), 0, C(MPI_Bsend), out, rank + 1, MPI_INT, next, 0, WORLD);
    CALLS(MPI_Probe, previous, 0, WORLD, &status);
    MOVES(0, 4 * (previous + 1), C(MPI_Recv), in, 99, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &status);
    CHECK(status.MPI_SOURCE == previous);
    MOVES(8, 0, C(MPI_Send), out, 1, MPI_DOUBLE, next, 1, WORLD);
    CALLS(MPI_Mprobe, previous, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MOVES(0, 8, C(MPI_Mrecv), in, 9, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    MOVES(12, 12, C(MPI_Sendrecv), out, 3, MPI_INT, next, 2, in, 50, MPI_INT, previous, 2, WORLD,
          MPI_STATUS_IGNORE);
    MOVES(20, 20, C(MPI_Sendrecv_replace), in, 5, MPI_INT, next, 3, previous, 3, WORLD, &status);
    FLOWS(rank, next, 4 * (rank + 1) + 8 + 12 + 20);
    CALLS(C(MPI_Send), out, 7, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALLS(C(MPI_Recv), in, 7, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    CALLS(C(MPI_Buffer_detach), &detached, &detached_size);
}

// Each datatype takes the handle of the last.
static void derived_types(void)
{
    for (int blocks = 1; blocks <= 3; blocks++) {
        MPI_Datatype type;
        MPI_Type_vector(blocks, 2, 5, MPI_INT, &type);
        MPI_Type_commit(&type);
        MOVES(16 * blocks, 16 * blocks, C(MPI_Sendrecv), out, 2, type, rank, 0, in, 64, MPI_INT,
              rank, 0, WORLD, MPI_STATUS_IGNORE);
        FLOWS(rank, rank, 16 * blocks);
        MPI_Type_free(&type);
    }
}

static void complete_by(int way)
{
    int flag = 0, index, done, indexes[3];
    MPI_Status statuses[3];
    if (way == 0) {
        CALLS(MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
    } else if (way == 1) {
        CALLS(MPI_Waitany, 3, requests, &index, MPI_STATUS_IGNORE);
    } else if (way == 2) {
        CALLS(MPI_Waitsome, 3, requests, &done, indexes, statuses);
    } else if (way == 3) {
        CALLS(MPI_Testall, 3, requests, &flag, statuses);
    } else if (way == 4) {
        CALLS(MPI_Testany, 3, requests, &index, &flag, statuses);
    } else if (way == 5) {
        CALLS(MPI_Testsome, 3, requests, &done, indexes, MPI_STATUSES_IGNORE);
    } else {
        CALLS(MPI_Test, &requests[requests[1] == MPI_REQUEST_NULL ? 2 : 1], &flag, statuses);
    }
}

static void nonblocking(void)
{
    requests[0] = MPI_REQUEST_NULL;
    for (int way = 0; way < 7; way++) {
        MOVES(0, 4 * way, C(MPI_Irecv), in, 50, MPI_INT, rank, 0, WORLD, &requests[1]);
        MOVES(0, 36, C(MPI_Irecv), in + 50, 50, MPI_INT, rank, 1, WORLD, &requests[2]);
        MOVES(36, 0, C(MPI_Ssend), out, 9, MPI_INT, rank, 1, WORLD);
        MOVES(4 * way, 0, C(MPI_Isend), out, way, MPI_INT, rank, 0, WORLD, &request);
        FLOWS(rank, rank, 36 + 4 * way);
        WAIT(&request);
        while (requests[1] != MPI_REQUEST_NULL || requests[2] != MPI_REQUEST_NULL)
            complete_by(way);
    }
    CALLS(C(MPI_Irecv), in, 50, MPI_INT, previous, 77, WORLD, &request);
    CALLS(MPI_Cancel, &request);
    WAIT(&request);

    CALLS(C(MPI_Recv_init), in, 50, MPI_INT, previous, 5, WORLD, &requests[1]);
    CALLS(C(MPI_Send_init), out, 6, MPI_INT, next, 5, WORLD, &requests[2]);
    for (int turn = 0; turn < 3; turn++) {
        MOVES(24, 24, MPI_Startall, 2, &requests[1]);
        FLOWS(rank, next, 24);
        complete_by(0);
        complete_by(0);
    }
    MPI_Request_free(&requests[1]);
    MPI_Request_free(&requests[2]);
#if MPI_VERSION >= 4
    MOVES(8, 8, C(MPI_Isendrecv), out, 2, MPI_INT, next, 6, in, 2, MPI_INT, previous, 6, WORLD,
          &request);
    WAIT(&request);
    CALLS(MPI_Precv_init, in, 2, 3, MPI_INT, previous, 7, WORLD, MPI_INFO_NULL, &requests[1]);
    CALLS(MPI_Psend_init, out, 2, 3, MPI_INT, next, 7, WORLD, MPI_INFO_NULL, &requests[2]);
    MOVES(24, 24, MPI_Startall, 2, &requests[1]);
    CALLS(MPI_Pready_range, 0, 1, requests[2]);
    complete_by(0);
    FLOWS(rank, next, 8 + 24);
    MPI_Request_free(&requests[1]);
    MPI_Request_free(&requests[2]);
#endif
}

static void collectives(void)
{
    const count rising[] = {1, 2, 3}, own[] = {rank + 1, rank + 1, rank + 1};
    const offset places[] = {0, 32, 64};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    int is_root = rank == 1, mine = 4 * (rank + 1);
    CALLS(MPI_Barrier, WORLD);
    COLLECTIVE(20 * is_root, 20 * !is_root, Bcast, Ibcast, in, 5, MPI_INT, 1, WORLD);
    COLLECTIVE(8, 8 * is_root, Reduce, Ireduce, out, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
    COLLECTIVE(12, 12, Allreduce, Iallreduce, MPI_IN_PLACE, in, 3, MPI_INT, MPI_MAX, WORLD);
    COLLECTIVE(4, 4, Scan, Iscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(4, rank ? 4 : 0, Exscan, Iexscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(24, mine, Reduce_scatter, Ireduce_scatter, out, in, rising, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(24, 8, Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM,
               WORLD);
    COLLECTIVE(8, 24 * is_root, Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    COLLECTIVE(mine, 24 * is_root, Gatherv, Igatherv, out, rank + 1, MPI_INT, in, rising, places,
               MPI_INT, 1, WORLD);
    FLOWS(rank, 1, FORMS * (8 + mine));
    COLLECTIVE(24 * is_root, 8, Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    COLLECTIVE(24 * is_root, mine, Scatterv, Iscatterv, out, rising, places, MPI_INT, in, rank + 1,
               MPI_INT, 1, WORLD);
    FLOWS(1, rank, FORMS * (8 + mine));
    COLLECTIVE(8, 24, Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(mine, 24, Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, rising, places,
               MPI_INT, WORLD);
    COLLECTIVE(24, 24, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    COLLECTIVE(24, 3 * mine, Alltoallv, Ialltoallv, out, rising, places, MPI_INT, in, own, places,
               MPI_INT, WORLD);
    COLLECTIVE(24, 3 * mine, Alltoallw, Ialltoallw, out, rising, places, ints, in, own, places,
               ints, WORLD);
    for (int peer = 0; peer < size; peer++)
        FLOWS(rank, peer, FORMS * (8 + 2 * 4 * (peer + 1)));
}

// Whatever MPI ignores is null or wild here.
static void ignored_arguments(void)
{
    const count rising[] = {1, 2, 3}, *wild_counts = (count *)8;
    const offset places[] = {0, 32, 64}, *wild_places = (offset *)8;
    int mine = 4 * (rank + 1);
    if (rank == 1) {
        MOVES(8, 24, C(MPI_Gather), MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, 1, WORLD);
        MOVES(8, 24, C(MPI_Gatherv), MPI_IN_PLACE, 99, NO_TYPE, in, rising, places, MPI_INT, 1,
              WORLD);
        MOVES(24, 8, C(MPI_Scatterv), out, rising, places, MPI_INT, MPI_IN_PLACE, 99, NO_TYPE, 1,
              WORLD);
    } else {
        MOVES(8, 0, C(MPI_Gather), out, 2, MPI_INT, NULL, 99, NO_TYPE, 1, WORLD);
#if defined(MPICH) && !defined(LARGE)
        wild_counts = rising, wild_places = places; // it widens them on every rank
#endif
        MOVES(mine, 0, C(MPI_Gatherv), out, rank + 1, MPI_INT, NULL, wild_counts, wild_places,
              NO_TYPE, 1, WORLD);
        MOVES(0, mine, C(MPI_Scatterv), NULL, wild_counts, wild_places, NO_TYPE, in, rank + 1,
              MPI_INT, 1, WORLD);
    }
    FLOWS(rank, 1, 8 + mine);
    FLOWS(1, rank, mine);
    MOVES(mine, 24, C(MPI_Allgatherv), MPI_IN_PLACE, 99, NO_TYPE, in, rising, places, MPI_INT,
          WORLD);
    MOVES(12, 12, C(MPI_Alltoall), MPI_IN_PLACE, 99, NO_TYPE, in, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < size; peer++)
        FLOWS(rank, peer, 4);
}

static void communicators(void)
{
    MPI_Comm reversed, copy, side, inter;
    CALLS(MPI_Barrier, MPI_COMM_SELF);
    CALLS(MPI_Comm_split, WORLD, 0, -rank, &reversed);
    CALLS(MPI_Comm_idup, reversed, &copy, &request);
    WAIT(&request);
    CALLS(MPI_Comm_free, &reversed);
    MOVES(4, 4, C(MPI_Sendrecv_replace), in, 1, MPI_INT, 2 - next, 0, 2 - previous, 0, copy,
          MPI_STATUS_IGNORE);
    FLOWS(rank, next, 4);
    CALLS(MPI_Comm_free, &copy);

    CALLS(MPI_Comm_split, WORLD, rank == 1, 0, &side);
    CALLS(MPI_Intercomm_create, side, 0, WORLD, rank != 1, 9, &inter);
    if (rank == 1) {
        MOVES(12, 0, C(MPI_Gather), out, 3, MPI_INT, NULL, 9, NO_TYPE, 1, inter);
        FLOWS(1, 2, 12);
    } else {
        MOVES(0, rank ? 12 : 0, C(MPI_Gather), NULL, 9, NO_TYPE, in, 3, rank ? MPI_INT : NO_TYPE,
              rank ? MPI_ROOT : MPI_PROC_NULL, inter);
    }
    MOVES(4, rank == 1 ? 8 : 4, C(MPI_Allgather), out, 1, MPI_INT, in, 1, MPI_INT, inter);
    CALLS(MPI_Comm_free, &inter);
    CALLS(MPI_Comm_free, &side);
}

static void neighbors(void)
{
    MPI_Comm line, ring;
    int bytes = rank == 1 ? 16 : 8;
    CALLS(MPI_Cart_create, WORLD, 1, &size, (int[]){0}, 0, &line);
    COLLECTIVE(bytes, bytes, Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2,
               MPI_INT, line);
    for (int peer = rank - 1; peer <= rank + 1; peer += 2)
        FLOWS(rank, peer, peer >= 0 && peer < size ? FORMS * 8 : 0);
    CALLS(MPI_Dist_graph_create_adjacent, WORLD, 1, &previous, &size, 1, &next, &size,
          MPI_INFO_NULL, 0, &ring);
    const count own = rank + 1, theirs = previous + 1;
    const offset place = 0;
    COLLECTIVE(4 * own, 4 * theirs, Neighbor_alltoallv, Ineighbor_alltoallv, out, &own, &place,
               MPI_INT, in, &theirs, &place, MPI_INT, ring);
    FLOWS(rank, next, FORMS * 4 * own);
}

static void one_sided(void)
{
    MPI_Win window;
    int *base;
    CALLS(C(MPI_Win_allocate), 400, 4, MPI_INFO_NULL, WORLD, &base, &window);
    CALLS(MPI_Win_fence, 0, window);
    MOVES(12, 0, C(MPI_Put), out, 3, MPI_INT, next, 0, 3, MPI_INT, window);
    MOVES(0, 20, C(MPI_Get), in, 5, MPI_INT, next, 10, 5, MPI_INT, window);
    MOVES(8, 0, C(MPI_Accumulate), out, 2, MPI_INT, next, 20, 2, MPI_INT, MPI_SUM, window);
    CALLS(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
    CALLS(MPI_Win_lock, MPI_LOCK_SHARED, next, 0, window);
    MOVES(0, 8, C(MPI_Get_accumulate), NULL, 9, NO_TYPE, in, 2, MPI_INT, next, 0, 2, MPI_INT,
          MPI_NO_OP, window);
    MOVES(4, 4, MPI_Fetch_and_op, out, in + 2, MPI_INT, next, 5, MPI_SUM, window);
    MOVES(8, 4, MPI_Compare_and_swap, out, out + 1, in + 3, MPI_INT, next, 6, window);
    MOVES(0, 4, C(MPI_Rget), in + 4, 1, MPI_INT, next, 7, 1, MPI_INT, window, &request);
    WAIT(&request);
    CALLS(MPI_Win_flush, next, window);
    CALLS(MPI_Win_unlock, next, window);
    FLOWS(rank, next, 12 + 8 + 4 + 8);
    FLOWS(next, rank, 20 + 4);
    CALLS(MPI_Win_free, &window);
}

static void files(void)
{
    MPI_File file;
    CALLS(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MOVES(40, 0, C(MPI_File_write_at_all), file, 40 * rank, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    CALLS(MPI_File_sync, file);
    CALLS(MPI_Barrier, WORLD);
    MOVES(0, 20, C(MPI_File_read_at), file, 100, in, 50, MPI_INT, MPI_STATUS_IGNORE);
    MOVES(0, 16, C(MPI_File_iread_at), file, 0, in, 4, MPI_INT, &request);
    WAIT(&request);
    CALLS(C(MPI_File_read_at_all_begin), file, 0, in, 6, MPI_INT);
    MOVES(0, 24, MPI_File_read_at_all_end, file, in, MPI_STATUS_IGNORE);
    CALLS(MPI_File_close, &file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    open_expected(WORLD);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    blocking();
    derived_types();
    nonblocking();
    collectives();
    ignored_arguments();
    communicators();
    neighbors();
    one_sided();
    files();
    return MPI_Finalize();
}
