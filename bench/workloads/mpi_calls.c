// Usage: mpi_calls reduce|message DEPTH
// On one rank, DEPTH frames down, it prints the nanoseconds of one MPI call and of two clock
// readings. Each is the least of many short batches, which leaves out what other processes took.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    BATCHES = 150,
    TURNS = 2000,
};

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

// Each of these gives the number of calls that it made.

static int read_clock_twice(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1;
}

static int reduce(void)
{
    double value = 1, sum;
    MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 1;
}

static int message(void)
{
    double sent = 1, received;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 3;
}

__attribute__((noinline)) static void time_batch(int (*step)(void), int depth, double *least)
{
    if (depth) {
        time_batch(step, depth - 1, least);
        __asm__ volatile(""); // so that it is no tail call
        return;
    }
    int calls = 0;
    double began = now_ns();
    for (int turn = 0; turn < TURNS; turn++)
        calls += step();
    double each = (now_ns() - began) / calls;
    if (each < *least)
        *least = each;
}

int main(int argc, char **argv)
{
    double call = 1e9, clocks = 1e9;
    int depth = (int)strtol(argv[2], NULL, 10);
    MPI_Init(&argc, &argv);
    for (int batch = 0; batch < BATCHES; batch++) {
        time_batch(strcmp(argv[1], "reduce") == 0 ? reduce : message, depth, &call);
        time_batch(read_clock_twice, 0, &clocks);
    }
    printf("result %f %f\n", call, clocks);
    return MPI_Finalize();
}
