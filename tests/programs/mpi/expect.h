// Lets a program state, beside each call, what it moves. The statements go to the file
// expected.RANK.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;
static FILE *expected;

static inline void open_expected(MPI_Comm world)
{
    char name[32];
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    snprintf(name, sizeof name, "expected.%d", rank);
    expected = fopen(name, "w");
}

static inline void check(int holds, int line)
{
    if (!holds) {
        fprintf(stderr, "rank %d: line %d has failed\n", rank, line);
        exit(1);
    }
}

static inline void expect_call(int line, const char *name, long sent, long received)
{
    fprintf(expected, "call %d %s %ld %ld\n", line, name, sent, received);
}

#define QUOTE(word) #word
#define CHECK(condition) check(condition, __LINE__)
#define GIVES(result, sent, received, function, ...) \
    (CHECK(function(__VA_ARGS__) result), expect_call(__LINE__, QUOTE(function), sent, received))
#define MOVES(sent, received, ...) GIVES(== MPI_SUCCESS, sent, received, __VA_ARGS__)
#define FAILS(...) GIVES(!= MPI_SUCCESS, 0, 0, __VA_ARGS__)
#define CALLS(...) MOVES(0, 0, __VA_ARGS__)
// Between two ranks of the world, over the whole run.
#define FLOWS(from, to, bytes) fprintf(expected, "flow %d %d %ld\n", from, to, (long)(bytes))
