// Two threads take one lock for each photon. The fix adds up a batch first, and then takes it.
// build: gcc -O2 -pthread
// kinds: contention
#include <pthread.h>

#include "../innocent.h"

enum {
    WORKERS = 2,
    BINS = 256,
    BATCH = 20000,
    STEPS = 1900
};

static struct {
    pthread_mutex_t lock;
    long photons[BINS];
} spectrum = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void trace_batch(unsigned seed)
{
#ifdef FIXED
    long own[BINS] = {0};
    for (unsigned i = 0; i < BATCH; i++)
        own[scramble(seed + i, 28) % BINS]++;
    pthread_mutex_lock(&spectrum.lock);
    for (int bin = 0; bin < BINS; bin++)
        spectrum.photons[bin] += own[bin];
    pthread_mutex_unlock(&spectrum.lock);
#else
    for (unsigned i = 0; i < BATCH; i++) {
        unsigned bin = scramble(seed + i, 28) % BINS;
        pthread_mutex_lock(&spectrum.lock);   // HERE
        spectrum.photons[bin]++;              // HERE
        pthread_mutex_unlock(&spectrum.lock); // HERE
    }
#endif
}

static void *work(void *worker)
{
    for (int step = 0; step < STEPS; step++)
        trace_batch((step * WORKERS + *(int *)worker) * BATCH);
    return NULL;
}

int main(void)
{
    pthread_t threads[WORKERS];
    int numbers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        numbers[i] = i;
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld %u\n", spectrum.photons[9], checksum(280));
}
