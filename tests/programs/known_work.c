// known_work TURNS PAGES THREADS CHILDREN: the first thread, and each thread and child that it
// starts, turns a loop of two instructions TURNS times and touches PAGES new pages.
//
// Those that are started rest first, so that a collector has seen them before they work.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long turns, pages;

static void work(void)
{
    long left = turns;
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1\n b.gt 1b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jg 1b" : "+r"(left) : : "cc");
#endif
    long page_size = sysconf(_SC_PAGESIZE);
    size_t size = (size_t)((pages + 1) * page_size);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page_size] = 1;
}

static void *rest_and_work(void *unused)
{
    usleep(300000);
    work();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    turns = strtol(argv[1], NULL, 10);
    pages = strtol(argv[2], NULL, 10);
    work();
    for (long children = strtol(argv[4], NULL, 10); children > 0; children--) {
        if (fork() == 0) {
            rest_and_work(NULL);
            return 0;
        }
    }
    long count = strtol(argv[3], NULL, 10);
    pthread_t *threads = calloc((size_t)count + 1, sizeof *threads);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, rest_and_work, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
