// Reads data of every kind, each a known number of times. Nearly all is read by one instruction,
// so only the addresses tell the objects apart.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KB = 1 << 10,
    MB = 1 << 20,
    LINE = 64,
    NODES = 100000,
    ROWS = 20000
};

static char table[3 * MB]; // static
static int repeats;

__attribute__((noipa)) static void sweep(const volatile char *data, size_t size)
{
    for (int repeat = 0; repeat < repeats; repeat++)
        for (size_t at = 0; at < size; at += LINE)
            (void)data[at];
}

__attribute__((noipa)) static void *xmalloc(size_t size)
{
    return malloc(size) ?: (abort(), NULL);
}

__attribute__((noipa)) static char *make(size_t size)
{
    char *data = malloc(size); // helper
    data[0] = 0;
    return data;
}

__attribute__((noipa)) static void on_stack(void)
{
    char local[3 * MB];
    local[0] = 0;
    sweep(local, sizeof local);
}

static void kinds(void)
{
    void *posix = NULL;
    sweep(table, sizeof table);
    on_stack();
    sweep(malloc(4 * MB), 4 * MB);              // malloc
    sweep(calloc(5, MB), 5 * MB);               // calloc
    sweep(realloc(make(100), 6 * MB), 6 * MB);  // realloc
    sweep(aligned_alloc(4096, 7 * MB), 7 * MB); // aligned_alloc
    if (posix_memalign(&posix, 64, 8 * MB))     // posix_memalign
        abort();
    sweep(posix, 8 * MB);
    sweep(mmap(NULL, 9 * MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 9 * MB); // mmap
    sweep(xmalloc(10 * MB), 10 * MB);                                                 // wrapped
    sweep(make(3 * MB), 3 * MB);       // first caller
    sweep(make(4 * MB), 4 * MB);       // second caller
    sweep(malloc(128 * KB), 128 * KB); // in L2
    char *made = make(5 * MB);         // returned
    sweep(made, 5 * MB);
}

static void reuse(void)
{
    char *first = malloc(100 * KB); // before free
    sweep(first, 100 * KB);
    free(first);
    char *second = malloc(100 * KB); // after free
    sweep(second, 100 * KB);
    sweep(second, 100 * KB);
}

static void *work(void *shared)
{
    sweep(malloc(3 * MB), 3 * MB); // each thread
    sweep(shared, 4 * MB);
    on_stack();
    return NULL;
}

// The threads take turns, so that each finds the cache as cold as the others do.
static void threads(void)
{
    void *shared = malloc(4 * MB); // shared
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, shared);
        pthread_join(thread, NULL);
    }
}

static void forks(void)
{
    char *data = malloc(4 * MB); // inherited
    sweep(data, 4 * MB);
    pid_t child = fork();
    sweep(data, 4 * MB);
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
}

struct node {
    struct node *next;
    char rest[48];
};

static void many(void)
{
    static char *rows[ROWS];
    struct node *head = NULL;
    for (int i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node); // nodes
        node->next = head;
        head = node;
    }
    for (int i = 0; i < ROWS; i++)
        rows[i] = malloc(KB); // rows
    for (int repeat = 0; repeat < repeats; repeat++) {
        for (const volatile struct node *node = head; node; node = node->next)
            continue;
        for (int i = 0; i < ROWS; i++)
            (void)*(volatile char *)rows[i];
    }
}

static void churn(void)
{
    void *(*volatile allocate)(size_t) = malloc;
    for (long i = 0; i < repeats * 100000L; i++) {
        volatile char *block = allocate(16 + i % 8 * 100); // churn
        block[0] = 1;
        free((void *)block);
    }
}

// As when MPI starts, small blocks come from thousands of call stacks.
__attribute__((noipa)) static void branch(int depth)
{
    static unsigned calls;
    if (depth) {
        branch(depth - 1);
        branch(depth - 1);
    }
    *(volatile char *)malloc(1U << calls++ % 12) = 0;
}

static void startup(void)
{
    branch(14);
}

// Each library is likely to get the addresses that the one before it had.
static void plugins(void)
{
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(getenv(i % 2 ? "ODD_PLUGIN" : "EVEN_PLUGIN"), RTLD_NOW);
        char *(*allocate)(size_t) = (char *(*)(size_t))dlsym(library, "get_block");
        char *block = allocate(4 * MB);
        sweep(dlsym(library, i % 2 ? "odd" : "even"), 3 * MB);
        dlclose(library);
        sweep(block, 4 * MB);
        free(block);
    }
}

static void *churn_in_thread(void *sum)
{
    size_t *blocks[64] = {0};
    for (size_t i = 0; i < (size_t)repeats * 20000; i++) {
        size_t **block = &blocks[i * 7 % 64];
        *(size_t *)sum += *block ? **block : 0;
        if (i % 3)
            free(*block);
        *block = i % 3 ? malloc(8 << i % 17) : realloc(*block, 8 << i % 11);
        **block = i;
    }
    for (int i = 0; i < 64; i++)
        free(blocks[i]);
    return NULL;
}

static void ignore(int number)
{
    (void)number;
}

// Threads allocate under a fast timer, while the first forks children that allocate too.
static void crowd(void)
{
    pthread_t workers[3];
    size_t sums[4] = {0};
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, churn_in_thread, &sums[i]);
    for (int i = 0, status; i < 3; i++) {
        if (!fork())
            _exit(churn_in_thread(&sums[3]) != NULL);
        if (wait(&status) < 0 || status)
            abort();
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(workers[i], NULL);
        printf("%zu\n", sums[i]);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"kinds", kinds},     {"reuse", reuse}, {"threads", threads},
                 {"forks", forks},     {"many", many},   {"churn", churn},
                 {"plugins", plugins}, {"crowd", crowd}, {"startup", startup}};
    repeats = atoi(words[1]);
    for (int word = 2; word < count; word++)
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            if (!strcmp(words[word], parts[i].name))
                parts[i].run();
    puts("done");
}
