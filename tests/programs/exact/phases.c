// Phases of much new code alternate with long, steady ones, so that the translator changes between
// real calls and jumps while other threads are deep in calls.
#include "scenario.h"

enum {
    THREADS = 3,
    PHASES = 2,
    ROUNDS = 400000,
    DEPTH = 20,
};

void reach_much_code(void);

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    work(1);
}

static void *alternate(void *is_first)
{
    for (int phase = 0; phase < PHASES; phase++) {
        for (int round = 0; round < ROUNDS; round++)
            descend(DEPTH - 1);
        if (is_first)
            reach_much_code();
    }
    return NULL;
}

SCENARIO(phases, 48000000)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(alternate, i ? NULL : threads);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
