// region_pairs FORM LABELS THREADS: prints the nanoseconds of two clock_gettime calls, and those of
// a begin and an end. The forms are "label", "shuffled" (labels in no order) and "handle".
// Another library takes fathom's place with -DWITH_PAPI, -DWITH_CALIPER or -DWITH_GPTL.
#include <omp.h>
#include <string.h>
#include <time.h>

#include "common.h"

#if defined(WITH_PAPI)
#include <papi.h>
#define BEGIN(label) (void)(PAPI_hl_region_begin(label) == PAPI_OK || (exit(1), 0))
#define END PAPI_hl_region_end
#elif defined(WITH_CALIPER)
#include <caliper/cali.h>
#define BEGIN cali_begin_region
#define END cali_end_region
#elif defined(WITH_GPTL)
#include <gptl.h>
#define BEGIN GPTLstart
#define END GPTLstop
#else
#include <fathom.h>
#define BEGIN fathom_begin
#define END fathom_end
#endif

// The median ignores the batches that an interrupt or a cold cache has slowed.
enum {
    BATCH = 2000,
    MOST_BATCHES = 501,
    ENOUGH_NS = 300000000,
    ORDER_LENGTH = 50 * BATCH,
    LABEL_SIZE = 16,
};

static char (*labels)[LABEL_SIZE];
static int order[ORDER_LENGTH];

static double cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void read_clocks(const int *batch)
{
    (void)batch;
    struct timespec time;
    for (int i = 0; i < BATCH; i++) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        clock_gettime(CLOCK_MONOTONIC, &time);
    }
}

static void mark_by_label(const int *batch)
{
    for (int i = 0; i < BATCH; i++) {
        const char *label = labels[batch[i]];
        BEGIN(label);
        END(label);
    }
}

static void mark_by_handle(const int *batch)
{
#ifdef FATHOM_H
    fathom_handle handle = fathom_handle_of(labels[*batch]);
    for (int i = 0; i < BATCH; i++) {
        fathom_enter(handle);
        fathom_leave(handle);
    }
#endif
}

static double ns_of_one(void (*run)(const int *), int batch)
{
    double start = cpu_ns();
    run(order + batch * BATCH % ORDER_LENGTH);
    return (cpu_ns() - start) / BATCH;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, compare);
    return values[count / 2];
}

static void start_peer(void)
{
#ifdef WITH_GPTL
    if (getenv("GPTL_TUNED"))
        GPTLsetutr(GPTLnanotime);
    GPTLsetoption(GPTLcpu, getenv("GPTL_CPU_TIME") != NULL);
    GPTLinitialize();
#endif
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    void (*mark)(const int *) = strcmp(argv[1], "handle") == 0 ? mark_by_handle : mark_by_label;
    int label_count = (int)number_argument(argc, argv, 2);
    int threads = (int)number_argument(argc, argv, 3);
    labels = calloc((size_t)label_count, sizeof *labels);
    for (int i = 0; i < label_count; i++)
        snprintf(labels[i], sizeof *labels, "region %d", i % 100000);
    for (int i = 0; i < ORDER_LENGTH; i++)
        order[i] = (strcmp(argv[1], "shuffled") == 0 ? (int)lrand48() : i) % label_count;
    start_peer();

    double clocks_ns = 0, pair_ns = 0;
#pragma omp parallel num_threads(threads) reduction(+ : clocks_ns, pair_ns)
    {
        double clocks[MOST_BATCHES], pairs[MOST_BATCHES];
        for (int i = 0; i < label_count / BATCH + 1; i++)
            ns_of_one(mark, i);
#pragma omp barrier
        int count = 0;
        for (double end = cpu_ns() + ENOUGH_NS; count < MOST_BATCHES && cpu_ns() < end; count++) {
            clocks[count] = ns_of_one(read_clocks, count);
            pairs[count] = ns_of_one(mark, count);
        }
        clocks_ns += median(clocks, count) / threads;
        pair_ns += median(pairs, count) / threads;
    }
    printf("nanoseconds: %.2f %.2f\n", clocks_ns, pair_ns);
}
