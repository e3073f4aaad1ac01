// late HOW WHO: all do the same work, and rank or thread WHO then loses time: it "sleeps" or
// "computes". It is built with -DWITH_MPI or with -fopenmp.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

#include "../cpu_spell.h"

#ifndef STEPS
#define STEPS 4000000
#endif

enum {
    ROUNDS = 3,
    DELAY_MICROSECONDS = 100000,
};

__attribute__((noinline)) static void work(long steps)
{
    volatile double sum = 0;
    for (long i = 0; i < steps; i++)
        sum = sum * 0.5 + 1;
}

__attribute__((noinline)) static void lose_time(const char *how)
{
    struct cpu_spell spell = cpu_spell_of_ms(DELAY_MICROSECONDS / 1000);
    if (strcmp(how, "sleeps") == 0)
        usleep(2 * DELAY_MICROSECONDS); // sleeps
    while (strcmp(how, "computes") == 0 && cpu_spell_lasts(&spell))
        work(STEPS / 100);
    __asm__ volatile(""); // no tail call
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long who = strtol(argv[2], NULL, 10);
#ifdef WITH_MPI
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < ROUNDS; round++) {
        work(STEPS);
        if (rank == who)
            lose_time(argv[1]);
        MPI_Barrier(MPI_COMM_WORLD); // ranks wait
    }
    MPI_Finalize();
#else
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel // threads wait
        {
            work(STEPS);
            if (omp_get_thread_num() == who)
                lose_time(argv[1]);
        }
    }
#endif
    return 0;
}
