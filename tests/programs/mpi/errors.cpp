// Calls that fail, on one rank. It prints what MPI answered, which measuring must not change.
#include <stdexcept>

#include "expect.h"

static int data[8], handled;

static void show(int code)
{
    int kind;
    MPI_Error_class(code, &kind);
    printf("%d\n", kind);
}

static void count_error(MPI_Comm *, int *code, ...)
{
    handled++;
    show(*code);
}

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI");
}

static void handle_by(MPI_Comm_errhandler_function *function)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

// Its call lies deeper in the stack than the one that was left by an exception.
[[gnu::noinline]] static void call_from_below()
{
    volatile char room[4096];
    room[0] = 0;
    CALLS(MPI_Barrier, MPI_COMM_WORLD);
    room[1] = room[0];
}

int main()
{
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request requests[3];
    MPI_Init(nullptr, nullptr);
    open_expected(world);
    handle_by(count_error);
    FAILS(MPI_Send, data, 1, MPI_INT, 99, 0, world);
    FAILS(MPI_Send, data, 1, MPI_DATATYPE_NULL, 0, 0, world);
    FAILS(MPI_Send, data, -1, MPI_INT, 0, 0, world);
    FAILS(MPI_Bcast, data, 1, MPI_INT, 0, MPI_COMM_NULL);
    FAILS(MPI_Irecv, data, 1, MPI_INT, 0, -5, world, requests);
    FAILS(MPI_Waitall, -1, requests, MPI_STATUSES_IGNORE);
    FAILS(MPI_Wait, nullptr, MPI_STATUS_IGNORE);

    // The second message is too long for its buffer.
    MOVES(0, 8, MPI_Irecv, data, 4, MPI_INT, 0, 1, world, &requests[0]);
    MOVES(8, 0, MPI_Send, data + 6, 2, MPI_INT, 0, 1, world);
    MOVES(8, 0, MPI_Isend, data + 6, 2, MPI_INT, 0, 2, world, &requests[2]);
    CALLS(MPI_Probe, 0, 2, world, MPI_STATUS_IGNORE);
    CALLS(MPI_Irecv, data + 4, 1, MPI_INT, 0, 2, world, &requests[1]);
    FLOWS(0, 0, 16);
    FAILS(MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
    printf("%d errors\n", handled);

    handle_by(throw_error);
    try {
        expect_call(__LINE__ + 1, "MPI_Send", 0, 0);
        MPI_Send(data, 1, MPI_INT, 99, 0, world);
    } catch (const std::runtime_error &) {
        puts("caught");
    }
    call_from_below();
    return MPI_Finalize();
}
