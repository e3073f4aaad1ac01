// Does kinds of work whose make-up is known, for so many CPU seconds each.
//
//   work [loop] STEP...   takes its steps from the arguments; with `loop`, for a minute
//   work                  prints its pid, then takes a line of steps at a time from its input, and
//                         answers each with the FLOPs and the CPU seconds that it took
//
// Steps: doubles=S floats=S scalars=S chase=S calls=S sleep=S,  exec=PATH, region=LABEL
// and `threads=N`, after which the other steps of a line run on each of N further threads instead.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_REGIONS
#include <fathom.h>
#endif

enum {
    TURNS = 100000,
    CHAINS = 6,
    LINKS = 1 << 23,
    MOST_THREADS = 64,
};

typedef double two_doubles __attribute__((vector_size(16)));
typedef float four_floats __attribute__((vector_size(16)));

static volatile double seed = 1;
static _Thread_local double flops;
static unsigned *links;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Independent chains of one multiplication and one addition for each lane.
#define ARITHMETIC(name, type, element)                                              \
    static __attribute__((noinline)) void name(void)                                 \
    {                                                                                \
        type half = (type){0} + (element)(seed / 2), a = half, b = a + 1, c = a + 2; \
        type d = a + 3, e = a + 4, f = a + 5;                                        \
        for (int i = 0; i < TURNS; i++) {                                            \
            a = a * half + half, b = b * half + half, c = c * half + half;           \
            d = d * half + half, e = e * half + half, f = f * half + half;           \
        }                                                                            \
        volatile type sum = a + b + c + d + e + f;                                   \
        (void)sum;                                                                   \
        flops += 2.0 * TURNS * CHAINS * sizeof(type) / sizeof(element);              \
    }

ARITHMETIC(add_doubles, two_doubles, double)
ARITHMETIC(add_floats, four_floats, float)
ARITHMETIC(add_scalars, double, double)

// A generator of full period makes one cycle that no prefetcher follows.
static __attribute__((noinline)) void chase_links(void)
{
    static volatile unsigned at;
    if (!links) {
        links = malloc(LINKS * sizeof *links);
        for (unsigned i = 0; i < LINKS; i++)
            links[i] = (i * 1664525 + 1013904223) % LINKS;
    }
    unsigned next = at;
    for (int i = 0; i < TURNS / 10; i++)
        next = links[next];
    at = next;
}

static __attribute__((noinline)) void read_zeros(void)
{
    static char bytes[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < 20; i++)
        if (read(fd, bytes, sizeof bytes) < 0)
            exit(1);
    close(fd);
}

// Reading the CPU clock is a system call, at which a loaded kernel takes the CPU away. The other
// clock needs none, and is never behind.
static void work_for(void (*work)(void), double seconds)
{
    double cpu_end = now(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (seconds > 0) {
        for (double end = now(CLOCK_MONOTONIC) + seconds; now(CLOCK_MONOTONIC) < end;)
            work();
        seconds = cpu_end - now(CLOCK_THREAD_CPUTIME_ID);
    }
}

static void take_step(const char *step)
{
    static const struct {
        const char *name;
        void (*work)(void);
    } kinds[] = {{"doubles=", add_doubles},
                 {"floats=", add_floats},
                 {"scalars=", add_scalars},
                 {"chase=", chase_links},
                 {"calls=", read_zeros}};
    const char *value = strchr(step, '=') + 1;
    double seconds = strtod(value, NULL);
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++)
        if (strstr(step, kinds[i].name) == step)
            work_for(kinds[i].work, seconds);
    if (strstr(step, "sleep=") == step)
        usleep((useconds_t)(seconds * 1e6));

    if (strstr(step, "exec=") == step)
        execl(value, value, NULL);
#ifdef WITH_REGIONS
    if (strstr(step, "region=") == step)
        fathom_begin(value);
#endif
}

static struct {
    const char *steps;
    int count;
    pthread_barrier_t barrier;
    double flops[MOST_THREADS];
} team;

static void take_steps(const char *line)
{
    char *copy = strdup(line), *rest = copy;
    for (const char *step; (step = strsep(&rest, " \n"));)
        if (strchr(step, '='))
            take_step(step);
    free(copy);
}

static void *serve(void *result)
{
    for (;;) {
        pthread_barrier_wait(&team.barrier);
        flops = 0;
        take_steps(team.steps);
        *(double *)result = flops;
        pthread_barrier_wait(&team.barrier);
    }
    return NULL;
}

static void answer(const char *line)
{
    double start = now(CLOCK_PROCESS_CPUTIME_ID);
    flops = 0;
    if (!team.count && strstr(line, "threads=") == line) {
        team.count = (int)strtol(strchr(line, '=') + 1, NULL, 10);
        pthread_barrier_init(&team.barrier, NULL, (unsigned)team.count + 1);
        for (int i = 0; i < team.count; i++)
            pthread_create(&(pthread_t){0}, NULL, serve, &team.flops[i]);
    }
    if (team.count) {
        team.steps = line;
        pthread_barrier_wait(&team.barrier);
        pthread_barrier_wait(&team.barrier);
    } else {
        take_steps(line);
    }
    for (int i = 0; i < team.count; i++)
        flops += team.flops[i];
    printf("%.0f %.6f\n", flops, now(CLOCK_PROCESS_CPUTIME_ID) - start);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    printf("%d\n", getpid());
    if (argc == 1)
        for (char line[4096]; fgets(line, sizeof line, stdin);)
            answer(line);
    int loops = argc > 1 && strcmp(argv[1], "loop") == 0;
    double end = now(CLOCK_MONOTONIC) + 60;
    do
        for (int i = 1 + loops; i < argc; i++)
            take_steps(argv[i]);
    while (loops && now(CLOCK_MONOTONIC) < end);
    return 0;
}
