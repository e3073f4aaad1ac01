// Regions around work that is handed to OpenMP's threads. Thread t of a team of three adds t + 1
// times as much as the first.
#include "../exact/scenario.h"
#include "additions.h"

#include <fathom.h>
#include <omp.h>

static void share(long additions)
{
    add(additions * (omp_get_thread_num() + 1));
}

static void team(long additions)
{
#pragma omp parallel num_threads(3)
    share(additions);
}

static long read_counter(const char *name)
{
    int counter = fathom_counter(name);
    int64_t value;
    fathom_read(&counter, 1, &value);
    return value;
}

static void around(void)
{
    team(1); // before anything is measured
    fathom_begin("outer");
    for (int i = 0; i < 5; i++) {
        fathom_begin("step"); // step begins
        team(100);
        fathom_end("step"); // step ends
        team(10);
    }
    fathom_end("outer");
    team(7);
}

static void around_and_inside(void)
{
    fathom_begin("twice");
#pragma omp parallel num_threads(3)
    {
        share(1);
        fathom_begin("twice");
        fathom_begin("inside");
        share(100);
        fathom_end("inside");
        fathom_end("twice");
    }
    fathom_end("twice");
}

// Each thread's call outlasts the team in which it began, and the leader's own call.
static void across_teams(void)
{
    fathom_begin("across");
#pragma omp parallel num_threads(3)
    {
        share(1);
        fathom_begin("across");
        share(10);
    }
    team(100);
#pragma omp parallel num_threads(3)
    {
        share(1000);
        fathom_end("across");
    }
    fathom_end("across");
}

// With no barrier before it, the tasks run in the one that closes the region.
static void tasks(void)
{
    fathom_begin("tasks");
#pragma omp parallel num_threads(3)
#pragma omp master
    for (int i = 0; i < 30; i++) {
#pragma omp task
        {
            usleep(500);
#pragma omp task
            add(1);
#pragma omp taskwait
            add(100);
        }
    }
    fathom_end("tasks");
}

static void loops(void)
{
    fathom_begin("loops");
#pragma omp parallel num_threads(3)
    for (int round = 0; round < 2; round++) {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 50; i++)
            add(10);
        share(1);
    }
    fathom_end("loops");
}

// The barrier keeps both inner teams alive at once. Otherwise LLVM's runtime may give the second
// the threads that the first has returned.
static void nested(void)
{
    pthread_barrier_t all;
    pthread_barrier_init(&all, NULL, 6);
    long before = read_counter("flops");
    omp_set_max_active_levels(2);
    fathom_begin("nested");
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(3)
    {
        share(100);
        pthread_barrier_wait(&all);
    }
    fathom_end("nested");
    printf("%ld\n", read_counter("flops") - before);
}

static void league(void)
{
    fathom_begin("league");
#pragma omp teams num_teams(2)
    add(200 / omp_get_num_teams()); // a small machine may get only one
    fathom_end("league");
}

// Sums of what each thread reads inside a team must not count the workers again.
static void reads(void)
{
    long before = read_counter("flops"), shares = 0;
#pragma omp parallel num_threads(3) reduction(+ : shares)
    {
        long own = read_counter("flops");
        share(100);
        usleep(omp_get_thread_num() ? 0 : 20000);
        shares += read_counter("flops") - own;
    }
    printf("%ld %ld\n", shares, read_counter("flops") - before);
}

static void *lead(void *label)
{
    for (int i = 0; i < 20; i++) {
        fathom_begin(label);
        team(strlen(label));
        fathom_end(label);
    }
    return NULL;
}

SCENARIO(counted, 0)
{
    around();
    around_and_inside();
    across_teams();
    tasks();
    loops();
    reads();
    pthread_t other = start_thread(lead, "a");
    lead("another");
    pthread_join(other, NULL);
    nested();
}

SCENARIO(in_a_league, 0)
{
    league();
    team(1);
}

// Workers alone read 20,000 cache lines each.
SCENARIO(misses, 0)
{
    static volatile char lines[3][20000][64];
    long before = read_counter("l1d_misses");
    fathom_begin("misses");
#pragma omp parallel num_threads(3)
    for (int i = 0, t = omp_get_thread_num(); t && i < 20000; i++)
        (void)lines[t][i][0];
    fathom_end("misses");
    printf("%ld\n", read_counter("l1d_misses") - before);
}

SCENARIO(ended_by_a_worker, 0)
{
    fathom_begin("kept");
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1)
            fathom_end("kept");
        share(100);
    }
    fathom_end("kept");
}

SCENARIO(exits_inside, 0)
{
    fathom_begin("open");
#pragma omp parallel num_threads(3)
    {
        share(100);
#pragma omp barrier
#pragma omp master
        _exit(0);
#pragma omp barrier
    }
}

// Workers alone touch 1,000 fresh pages each, and stay on the CPU for 50 ms.
SCENARIO(native, 0)
{
    long faults = read_counter("page-faults"), cpu_ns = read_counter("cpu_ns");
    fathom_begin("native");
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num()) {
        size_t page = (size_t)getpagesize();
        char *pages =
            mmap(NULL, 1000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, 1000 * page, MADV_NOHUGEPAGE);
        for (size_t i = 0; i < 1000; i++)
            pages[i * page] = 1;
        burn(50000000);
    }
    fathom_end("native");
    printf("%ld %ld\n", read_counter("page-faults") - faults, read_counter("cpu_ns") - cpu_ns);
}
