// churn WAY TURNS [FIRST.so OTHER.so]: makes and drops code or threads for that many turns.
//
// It keeps the work that it has finished in the file `progress`, and at the end prints its pid and
// waits until its input is closed. WAY may start with "crowded-", which adds threads that run,
// sleep and take signals meanwhile, or with "forked-", which leaves the second half to a child.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cpu_spell.h"
#include "generate.h"

enum {
    PAGE = 4096,
    RW = PROT_READ | PROT_WRITE,
    RX = PROT_READ | PROT_EXEC,
    RWX = RW | PROT_EXEC,
    MOST_PIECES = 12,
    CROWD = 4,
};

static struct progress {
    atomic_long turns;
    atomic_long additions;
    atomic_long generated_instructions;
} * progress;

static char **libraries;
static _Thread_local uint8_t *page;

__asm__(".section .text.patched, \"ax\"\n"
        ".balign 4096\n"
        ".type patched, @function\n"
        "patched: .skip 4096, 0xcc\n"
        ".size patched, 4096\n"
        ".text");
extern uint8_t patched[];

static void *checked(void *pointer, const char *what)
{
    if (!pointer || pointer == MAP_FAILED)
        err(1, "%s", what);
    return pointer;
}

static uint8_t *map(void *hint, size_t size, int protection)
{
    return checked(mmap(hint, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "mmap");
}

__attribute__((noinline)) static void add(long count)
{
    for (long i = 0; i < count; i++)
        __asm__ volatile("fld1; fld1; faddp; fstp %%st(0)" ::: "memory");
    progress->additions += count;
}

static void call(const uint8_t *code, long turn, struct work work)
{
    char scratch[64];
    if (((uint32_t(*)(char *))code)(scratch) != (uint32_t)turn)
        errx(1, "stale code ran in turn %ld", turn);
    progress->additions += work.additions;
    progress->generated_instructions += work.instructions;
}

static void rewrite(uint8_t *code, long turn, unsigned most_pieces, bool protects)
{
    uint8_t *start = code - (uintptr_t)code % PAGE;
    if (protects)
        mprotect(start, PAGE, RW);
    struct work work = generate(code, (uint32_t)turn, most_pieces);
    if (protects)
        mprotect(start, PAGE, RX);
    call(code, turn, work);
}

static uint8_t *own_page(void)
{
    return page ? page : (page = map(NULL, PAGE, RWX));
}

static void writable_constant(long turn)
{
    rewrite(own_page(), turn, 0, false);
}

static void writable(long turn)
{
    rewrite(own_page() + turn * 37 % (PAGE - LONGEST_FUNCTION), turn, MOST_PIECES, false);
}

static void protected_constant(long turn)
{
    rewrite(own_page(), turn, 0, true);
}

static void protected(long turn)
{
    rewrite(own_page() + turn * 37 % (PAGE - LONGEST_FUNCTION), turn, MOST_PIECES, true);
}

static void own_text(long turn)
{
    rewrite(patched, turn, MOST_PIECES, true);
}

// Never twice at one address, nor of one size.
static void mapped(long turn)
{
    size_t size = (size_t)(1 + turn % 7) * PAGE;
    uint8_t *code = map((void *)(0x200000000 + turn * PAGE), size, turn % 2 ? RW : RWX);
    rewrite(code, turn, MOST_PIECES, turn % 2);
    munmap(code, size);
}

static void use_library(int which, long count)
{
    void *library = checked(dlopen(libraries[which], RTLD_NOW), "dlopen");
    ((void (*)(long))checked(dlsym(library, "enter"), "dlsym"))(count);
    dlclose(library);
    progress->additions += count;
}

static void library(long turn)
{
    (void)turn;
    use_library(0, 3);
}

// The addresses that the last one has left are taken, so the next lies somewhere new.
static void moving_libraries(long turn)
{
    use_library(turn % 2, turn % 2 ? 5 : 3);
    map(NULL, (size_t)5 * PAGE, PROT_NONE);
}

// Only the first is busy, so a sample in the other is a wrong one.
static void busy_library(long turn)
{
    use_library(turn % 2, turn % 2 ? 0 : 100000);
}

static void *add_a_few(void *count)
{
    add((long)count);
    return NULL;
}

static void start_and_join(long count)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, add_a_few, (void *)count) || pthread_join(thread, NULL))
        errx(1, "a thread did not start");
}

static void threads(long turn)
{
    start_and_join(1 + turn % 3);
}

static void burn(long milliseconds)
{
    for (struct cpu_spell spell = cpu_spell_of_ms(milliseconds); cpu_spell_lasts(&spell);)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void *run_briefly(void *unused)
{
    burn(6);
    return unused;
}

static void *run_long(void *unused)
{
    pthread_setname_np(pthread_self(), "long");
    add(1000);
    burn(200);
    usleep(200000);
    return unused;
}

// Those that run briefly are short only once the process is old.
static void uneven_threads(long turn)
{
    pthread_t thread;
    if (turn == 1100)
        sleep(1);
    if (turn < 1100 || turn % 20) {
        threads(turn);
        return;
    }
    pthread_create(&thread, NULL, turn == 1500 ? run_long : run_briefly, NULL);
    pthread_join(thread, NULL);
}

static void *run_widely(void *unused)
{
    enum {
        FUNCTIONS = 5000
    };
    static struct work work[FUNCTIONS];
    static uint8_t *code;
    if (!code) {
        code = map(NULL, (size_t)FUNCTIONS * LONGEST_FUNCTION, RWX);
        for (long i = 0; i < FUNCTIONS; i++)
            work[i] = generate(code + i * LONGEST_FUNCTION, (uint32_t)i, 0);
    }
    for (long i = 0; i < FUNCTIONS; i++)
        call(code + i * LONGEST_FUNCTION, i, work[i]);
    return unused;
}

// A thread that has used many counters stays away until they are packed, and then comes a flush.
static void idle_thread(long turn)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_widely, NULL);
    pthread_join(thread, NULL);
    usleep(30000);
    usleep(1000);
    for (long i = 0; i < 6000; i++)
        writable(6000 * turn + i);
}

// The parent goes on at once, and soon flushes, while the child may still be copying its ledger.
static void forking(long turn)
{
    if (turn % 100 == 0 && fork() == 0) {
        library(turn);
        writable(turn);
        _exit(0);
    }
    if (turn % 20)
        writable(turn);
    else
        moving_libraries(turn / 20);
}

static atomic_bool is_over;

static void *compute(void *unused)
{
    for (long turn = 0; !is_over; turn++) {
        add(1000);
        if (turn % 50 == 0)
            writable(turn);
    }
    return unused;
}

static void *sleep_on(void *ends)
{
    char byte;
    if (read(((int *)ends)[0], &byte, 1) != 0)
        err(1, "read");
    add(7);
    return NULL;
}

static void on_signal(int number)
{
    (void)number;
    add(1);
}

static void run_in_crowd(void (*way)(long), long turns)
{
    pthread_t crowd[CROWD];
    int ends[2];
    if (pipe(ends))
        err(1, "pipe");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    for (int i = 0; i < CROWD; i++)
        pthread_create(&crowd[i], NULL, i % 2 ? compute : sleep_on, ends);
    for (long turn = 0; turn < turns; turn++) {
        way(turn);
        if (turn % 251 == 0)
            pthread_kill(crowd[turn % CROWD], SIGUSR1);
    }
    is_over = true;
    close(ends[1]);
    for (int i = 0; i < CROWD; i++)
        pthread_join(crowd[i], NULL);
}

static void run(void (*way)(long), long first, long end)
{
    for (long turn = first; turn < end; turn++) {
        way(turn);
        progress->turns++;
    }
}

static void run_forked(void (*way)(long), long turns)
{
    int status;
    run(way, 0, turns / 2);
    if (fork() == 0) {
        run(way, turns / 2, turns);
        _exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        errx(1, "the child failed");
}

static void (*way_named(const char *name))(long)
{
#define WAY(function)                 \
    if (strcmp(name, #function) == 0) \
    return function
    WAY(writable_constant);
    WAY(writable);
    WAY(protected_constant);
    WAY(protected);
    WAY(own_text);
    WAY(mapped);
    WAY(library);
    WAY(moving_libraries);
    WAY(busy_library);
    WAY(threads);
    WAY(forking);
    WAY(uneven_threads);
    WAY(idle_thread);
    errx(2, "no way is named %s", name);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: churn WAY TURNS [FIRST.so OTHER.so]");
    libraries = argv + 3;
    int fd = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(fd, sizeof *progress))
        err(1, "progress");
    progress = checked(mmap(NULL, sizeof *progress, RW, MAP_SHARED, fd, 0), "progress");
    const char *dash = strchr(argv[1], '-');
    void (*way)(long) = way_named(dash ? dash + 1 : argv[1]);
    long turns = strtol(argv[2], NULL, 10);
    if (!dash)
        run(way, 0, turns);
    else if (argv[1][0] == 'c')
        run_in_crowd(way, turns);
    else
        run_forked(way, turns);
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            errx(1, "a child failed");
    }
    printf("%d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
