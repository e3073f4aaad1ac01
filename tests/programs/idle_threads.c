// Usage: idle_threads COUNT ROUNDS. In each round, every thread runs a few functions from all over
// a large program, and then waits. After each round this prints its pid and reads a line.
//
// In a round, thread N makes (N + 1) * FUNCTIONS_PER_THREAD additions.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_REGIONS
#include <fathom.h>
#else
#define fathom_begin(label)
#define fathom_end(label)
#endif

enum {
    FUNCTIONS = 24000,
    FUNCTIONS_PER_THREAD = 60,
    FUNCTION_SIZE = 16,
};

typedef void function(void);

static pthread_barrier_t barrier;
static long rounds;

#if defined(__x86_64__)
#define ADDITION "addsd %xmm0, %xmm0"
#else
#define ADDITION "fadd d0, d0, d0"
#endif

// Each function adds once, and has a counter of its own.
__asm__(".macro function\n.type add\\@, %function\nadd\\@:\n" ADDITION "\nret\n"
        ".size add\\@, . - add\\@\n.balign 16\n.endm\n"
        ".text\n.balign 16\nfunctions:\n.rept 24000\nfunction\n.endr");
extern const char functions[];

static void call(long number)
{
    ((function *)(functions + number * FUNCTION_SIZE))();
}

// Its samples are as large as samples get.
static __attribute__((noinline)) void spin_on_a_deep_stack(void)
{
    volatile char frame[40 << 10];
    struct timespec used = {0};
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 1;
    while (used.tv_nsec < 40000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

static __attribute__((noinline)) void wait_in_even_round(void)
{
    pthread_barrier_wait(&barrier);
    __asm__ volatile("nop");
}

static __attribute__((noinline)) void wait_in_odd_round(void)
{
    pthread_barrier_wait(&barrier);
    __asm__ volatile("nop; nop");
}

static void *run_thread(void *number)
{
    fathom_begin("life");
    for (long round = 0; round < rounds; round++) {
        for (long i = 0; i < ((long)number + 1) * FUNCTIONS_PER_THREAD; i++)
            call(i % FUNCTIONS_PER_THREAD * (FUNCTIONS / FUNCTIONS_PER_THREAD) + round % 2);
        if (getenv("SPIN"))
            spin_on_a_deep_stack();
        pthread_barrier_wait(&barrier);
        (round % 2 ? wait_in_odd_round : wait_in_even_round)();
    }
    fathom_end("life");
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? atol(argv[1]) : 0;
    pthread_t *threads = calloc((size_t)count + 1, sizeof *threads);
    rounds = argc == 3 ? atol(argv[2]) : 0;
    fathom_begin("start");
    for (long i = 0; i < FUNCTIONS; i++)
        call(i);
    fathom_end("start");
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, run_thread, (void *)i) != 0)
            return 1;
    }
    for (long round = 0; round < rounds; round++) {
        pthread_barrier_wait(&barrier);
        usleep(100000);
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
        pthread_barrier_wait(&barrier);
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
