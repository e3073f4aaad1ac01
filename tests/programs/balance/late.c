// late HOW WHO: all do the same work, and rank or thread WHO then loses time: it "sleeps" or
// "computes". It is built with -DWITH_MPI or with -fopenmp.
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

enum {
    ROUNDS = 3,
    STEPS = 4000000,
    DELAY_MICROSECONDS = 100000,
};

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((noinline)) static void work(long steps)
{
    volatile double sum = 0;
    for (long i = 0; i < steps; i++)
        sum = sum * 0.5 + 1;
}

__attribute__((noinline)) static void lose_time(const char *how)
{
    double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + DELAY_MICROSECONDS * 1e-6;
    if (strcmp(how, "sleeps") == 0)
        usleep(2 * DELAY_MICROSECONDS); // sleeps
    while (strcmp(how, "computes") == 0 && seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)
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
