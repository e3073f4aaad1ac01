// Usage: memory_limits STEP...  Takes the steps in order; those that can fail print what they got.
//
//   threads N     starts threads that work, wait until the end, and work again
//   lock FLAGS    calls mlockall
//   locked        prints how many KB are locked, and how many of those are in memory (a page
//                 that other processes have too counts in part)
//   limit as|data KB   sets a limit, soft and hard
//   await         prints the pid and reads a line
//   take KB       allocates that much with malloc
//   fill HOW      takes memory until it is refused, and prints how many KB it got
//   split         makes mappings until it is refused, and prints how many
//   recurse KB    makes the stack grow by that much
//   remap N       maps and fills a megabyte that many times
//   mark          marks a region, or calls MPI, if it was built to
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef WITH_REGIONS
#include <fathom.h>
#else
#define fathom_begin(label)
#define fathom_end(label)
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    MOST_THREADS = 1000,
    PAGE = 4096
};

static pthread_t threads[MOST_THREADS];
static long thread_count;
static int gate[2], started[2];

// Each call makes 1000 additions.
static double work(void)
{
    volatile double sum = 0;
    fathom_begin("work");
    for (int i = 0; i < 1000; i++)
        sum += 1;
    fathom_end("work");
    return sum;
}

// What it holds in registers and its mask of signals must outlast whatever happens while it waits.
static void *wait_for_the_end(void *argument)
{
    sigset_t mask;
    char byte = 0;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    double first = work();
    if (write(started[1], &byte, 1) != 1 || read(gate[0], &byte, 1) != 0)
        return NULL;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    return work() == first && sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2) ? argument
                                                                                          : NULL;
}

static void start_threads(long count)
{
    pthread_attr_t attributes;
    char byte;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    for (; count && thread_count < MOST_THREADS; count--, thread_count++) {
        pthread_t *thread = &threads[thread_count];
        if (pthread_create(thread, &attributes, wait_for_the_end, thread) != 0 ||
            read(started[0], &byte, 1) != 1)
            break;
    }
    printf("threads %ld\n", thread_count);
}

static long kilobytes(const char *file, const char *name)
{
    static char text[4096];
    int fd = open(file, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    return atol(strstr(text, name) + strlen(name));
}

static void *map(size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static size_t fill(const char *how)
{
    size_t total = PAGE;
    char *grown = map(PAGE, PROT_READ | PROT_WRITE);
    char *reserved = strcmp(how, "mprotect") == 0 ? map(1 << 30, PROT_NONE) : NULL;
    for (size_t size = 4 << 20; size >= 64 << 10;) {
        void *volatile got;
        if (strcmp(how, "malloc") == 0)
            got = malloc(size) ?: MAP_FAILED;
        else if (strcmp(how, "mremap") == 0)
            got = mremap(grown, total, total + size, MREMAP_MAYMOVE);
        else if (strcmp(how, "sbrk") == 0)
            got = sbrk((intptr_t)size);
        else if (reserved)
            got = mprotect(reserved + total, size, PROT_READ | PROT_WRITE) ? MAP_FAILED : reserved;
        else
            got = map(size, PROT_READ | PROT_WRITE);
        if (got == MAP_FAILED) {
            size /= 2;
        } else {
            total += size;
            grown = got;
        }
    }
    return total >> 10;
}

static long split(void)
{
    long count = 0, most = kilobytes("/proc/sys/vm/max_map_count", "");
    char *pages = map((size_t)(most + 1) * PAGE, PROT_NONE);
    while (count < most && mprotect(pages + (count + 1) * PAGE, PAGE, PROT_READ) == 0)
        count += 2;
    munmap(pages, (size_t)(most + 1) * PAGE);
    return count;
}

static long recurse(long depth)
{
    volatile char frame[1000];
    frame[0] = 1;
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

static void mark(void)
{
    work();
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

static char **take_step(char **words)
{
    const char *step = *words++;
    if (strcmp(step, "threads") == 0) {
        start_threads(atol(*words++));
    } else if (strcmp(step, "lock") == 0) {
        printf("lock %d\n", mlockall(atoi(*words++)) == 0 ? 0 : errno);
    } else if (strcmp(step, "locked") == 0) {
        printf("locked %ld\n", kilobytes("/proc/self/status", "VmLck:"));
        printf("resident %ld\n", kilobytes("/proc/self/smaps_rollup", "Locked:"));
    } else if (strcmp(step, "limit") == 0) {
        rlim_t bytes = (rlim_t)atol(words[1]) << 10;
        setrlimit(**words == 'a' ? RLIMIT_AS : RLIMIT_DATA, &(struct rlimit){bytes, bytes});
        words += 2;
    } else if (strcmp(step, "await") == 0) {
        printf("%d\n", getpid());
        getchar();
    } else if (strcmp(step, "take") == 0) {
        void *volatile got = malloc((size_t)atol(*words++) << 10);
        printf("take %d\n", got != NULL);
    } else if (strcmp(step, "fill") == 0) {
        printf("fill %zu\n", fill(*words++));
    } else if (strcmp(step, "split") == 0) {
        printf("split %ld\n", split());
    } else if (strcmp(step, "remap") == 0) {
        for (long left = atol(*words++); left > 0; left--)
            munmap(
                mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
                1 << 20);
    } else if (strcmp(step, "recurse") == 0) {
        printf("recurse %ld\n", recurse(atol(*words++)));
    } else {
        mark();
    }
    return words;
}

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IONBF, 0);
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    if (pipe(gate) != 0 || pipe(started) != 0)
        return 1;
    for (char **words = argv + 1; *words;)
        words = take_step(words);
    close(gate[1]);
    for (long i = 0; i < thread_count; i++) {
        void *result = NULL;
        if (pthread_join(threads[i], &result) != 0 || result != &threads[i])
            return 2;
    }
    mark();
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
