// Prints what each of PerfSuite's calls costs, in nanoseconds of wall time.
#include <pshwpc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    REPEATS = 20001
};

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static unsigned long long ticks(void)
{
    unsigned long long now;
    ps_rtc(&now);
    return now;
}

#define TICKS_OF(call)                       \
    ({                                       \
        unsigned long long before = ticks(); \
        if (call)                            \
            exit(1);                         \
        (double)(ticks() - before);          \
    })

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The mean of the faster nine tenths: ticks may come in steps, and the rest was interrupted.
static double typical(double *costs)
{
    const int kept = REPEATS / 10 * 9;
    double sum = 0;
    qsort(costs, REPEATS, sizeof *costs, compare);
    for (int i = 0; i < kept; i++)
        sum += costs[i];
    return sum / kept;
}

int main(void)
{
    static double nothing[REPEATS], starts[REPEATS], reads[REPEATS], suspends[REPEATS];
    long long values[2];
    double first_ns = nanoseconds();
    unsigned long long first_ticks = ticks();
    double init = TICKS_OF(ps_hwpc_init());
    double first_start = TICKS_OF(ps_hwpc_start());
    double first_suspend = TICKS_OF(ps_hwpc_suspend());
    for (int i = 0; i < REPEATS; i++) {
        nothing[i] = TICKS_OF(0);
        starts[i] = TICKS_OF(ps_hwpc_start());
        reads[i] = TICKS_OF(ps_hwpc_read(values));
        suspends[i] = TICKS_OF(ps_hwpc_suspend());
    }
    double stop = TICKS_OF(ps_hwpc_stop("calls"));
    double shutdown = TICKS_OF(ps_hwpc_shutdown());
    double tick_ns = (nanoseconds() - first_ns) / (double)(ticks() - first_ticks);

    const double costs[] = {
        init,           first_start, first_suspend, typical(starts), typical(suspends),
        typical(reads), stop,        shutdown};
    printf("nanoseconds:");
    for (size_t i = 0; i < sizeof costs / sizeof *costs; i++)
        printf(" %f", (costs[i] - typical(nothing)) * tick_ns);
    puts("");
    return 0;
}
