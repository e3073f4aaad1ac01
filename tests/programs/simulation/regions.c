// Regions whose misses follow from the caches' shapes, and short calls that are all alike.
// Usage: regions sweeps REPEATS | regions steady CALLS
#include <fathom.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LINE = 64,
    LARGE = 4 << 20,
    SMALL = 16 << 10,
    NAP_NS = 200000000,
};

static char *area;

static void read_all(long bytes, long step)
{
    for (long at = 0; at < bytes; at += step)
        (void)*(volatile uint64_t *)(area + at);
}

static void sweep(void)
{
    fathom_begin("all");
    fathom_begin("reading");
    read_all(LARGE, 16);
    fathom_end("reading");
    // Each of these is a load and a store, and one access to the cache.
    fathom_begin("updating");
    for (long at = 0; at < LARGE; at += 16)
        __asm__ volatile("incq %0" : "+m"(*(uint64_t *)(area + LARGE + at)));
    fathom_end("updating");
    fathom_begin("cached");
    for (int pass = 0; pass < 200; pass++)
        read_all(SMALL, 8);
    fathom_end("cached");
    fathom_end("all");
}

// The last call is a true outlier.
static void steady(long calls)
{
    for (long call = 0; call < calls; call++) {
        fathom_begin("step");
        for (int pass = 0; pass < 20; pass++)
            read_all(SMALL, 8);
        fathom_end("step");
        fathom_begin("tiny");
        read_all(LINE, 8);
        if (call == calls - 1)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
        fathom_end("tiny");
    }
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    area = memset(aligned_alloc(LARGE, 2L * LARGE), 1, 2L * LARGE);
    if (count && strcmp(argv[1], "steady") == 0)
        steady(count);
    else
        while (count-- > 0)
            sweep();
    return 0;
}
