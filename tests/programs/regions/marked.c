// Programs with regions. Their work is additions that the compiler must keep.
#include "../exact/scenario.h"
#include "additions.h"

#include <fathom.h>
#include <omp.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

static void pair(const char *label, long additions)
{
    fathom_begin(label); // pair begins
    add(additions);
    fathom_end(label); // pair ends
}

// Obeys lines such as "b label 7": begin or end, by label or (in capitals) by handle, then add.
// Prints the times between which each call was made.
SCENARIO(script, 0)
{
    char verb, label[64];
    for (long additions; scanf(" %c %63s %ld", &verb, label, &additions) == 3;) {
        fathom_handle handle = fathom_handle_of(label);
        long before = now(CLOCK_MONOTONIC);
        if (verb == 'b' || verb == 'e')
            (verb == 'b' ? fathom_begin : fathom_end)(label);
        else
            (verb == 'B' ? fathom_enter : fathom_leave)(handle);
        long after = now(CLOCK_MONOTONIC);
        add(additions);
        printf("%ld %ld\n", before, after);
    }
}

// The CPU clock also runs during interrupts, so only the thread itself can tell the most that a
// region may have. These two add that up around the region's calls.
static void begin_timed(const char *label, long *most_ns)
{
    *most_ns -= now(CLOCK_THREAD_CPUTIME_ID);
    fathom_begin(label);
}

static void end_timed(const char *label, long *most_ns)
{
    fathom_end(label);
    *most_ns += now(CLOCK_THREAD_CPUTIME_ID);
}

SCENARIO(sleep_and_burn, 0)
{
    long in_both = 0, in_sleep = 0, in_burn = 0, in_long = 0;
    pair("first", 0);
    for (int i = 0; i < 20; i++) {
        begin_timed("both", &in_both);
        begin_timed("sleep", &in_sleep);
        usleep(1000);
        end_timed("sleep", &in_sleep);
        begin_timed("burn", &in_burn);
        burn(1000000);
        end_timed("burn", &in_burn);
        end_timed("both", &in_both);
    }
    begin_timed("long", &in_long);
    usleep(30000);
    burn(20000000);
    end_timed("long", &in_long);
    printf("both %ld\nsleep %ld\nburn %ld\nlong %ld\n", in_both, in_sleep, in_burn, in_long);
}

static void *burn_in_turns(void *turns)
{
    long most_ns = 0;
    pair("first", 0);
    for (long i = 0; i < (long)turns; i++) {
        begin_timed("turn", &most_ns);
        burn(500000);
        add(10);
        sched_yield();
        end_timed("turn", &most_ns);
    }
    printf("%ld %ld\n", (long)turns, most_ns);
    return NULL;
}

SCENARIO(threads_on_one_cpu, 0)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t other = start_thread(burn_in_turns, (void *)60);
    burn_in_turns((void *)20);
    pthread_join(other, NULL);
}

SCENARIO(openmp, 0)
{
#pragma omp parallel num_threads(3)
    pair("share", 100 * (omp_get_thread_num() + 1));
}

static pthread_key_t key;

static void in_key_destructor(void *value)
{
    pair(value, 2);
}

static void *brief_thread(void *number)
{
    pthread_setspecific(key, "destructor");
    fathom_enter(fathom_handle_of("brief"));
    pair((long)number % 2 ? "odd" : "even", 1);
    fathom_leave(fathom_handle_of("brief"));
    return NULL;
}

SCENARIO(many_threads, 0)
{
    pthread_key_create(&key, in_key_destructor);
    for (long i = 0; i < 100; i++)
        pthread_join(start_thread(brief_thread, (void *)i), NULL);
}

SCENARIO(labels, 0)
{
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 2000; i++) {
            char *label;
            REQUIRE(asprintf(&label, "label %d", i) > 0);
            pair(label, i % 7);
            memset(label, 'x', strlen(label));
            free(label);
        }
    }
}

// Each label ends where the mapped memory does, or some bytes before.
SCENARIO(long_labels, 0)
{
    static const size_t lengths[] = {1,  7,  8,  9,    15,    16,    17,
                                     31, 32, 33, 4096, 65535, 65536, 300000};
    char *end = (char *)map_pages(129, PROT_READ | PROT_WRITE) + 128 * PAGE;
    mprotect(end, PAGE, PROT_NONE);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        for (int gap = 0; gap < 20; gap++) {
            char *label = memset(end - gap - 1 - lengths[i], 'L', lengths[i]);
            label[lengths[i]] = '\0';
            for (int last = 0; last < 4; last++) {
                label[lengths[i] - 1] = "aabb"[last];
                pair(label, 0);
            }
        }
    }
    pair("", 0);
}

SCENARIO(deep, 0)
{
    long depth = atol(arguments[2]);
    for (long i = 0; i < depth; i++) {
        fathom_begin("deep");
        add(1);
    }
    for (long i = 0; i < depth; i++)
        fathom_end("deep");
}

SCENARIO(misuse, 0)
{
    const char *volatile null = NULL;
    errno = EDOM;
    for (int i = 0; i < 5; i++) {
        fathom_end("never begun"); // stray end
        fathom_begin(null);        // null label
        fathom_enter(NULL);
        fathom_leave(NULL);
    }
    pair("fine", 3);
    fathom_begin("forgotten"); // left open
    add(40);
    usleep(20000);
    REQUIRE(errno == EDOM);
}

SCENARIO(killed, 0)
{
    add(1000);
    fathom_begin("outer");
    for (int i = 0; i < 50; i++)
        pair("inner", 2);
    fathom_begin("last");
    add(7);
    raise(SIGKILL);
}

static bool at_the_edges;

__attribute__((constructor(101))) static void before_main(void)
{
    at_the_edges = getenv("AT_THE_EDGES");
    if (at_the_edges)
        pair("constructor", 1);
}

__attribute__((destructor(101))) static void after_main(void)
{
    if (at_the_edges)
        pair("destructor", 2);
}

SCENARIO(nothing, 0)
{
}

SCENARIO(forks, 0)
{
    fathom_handle handle = fathom_handle_of("step");
    pair("step", 100);
    fathom_begin("around");
    pid_t child = fork();
    for (int i = 0; i < (child ? 1 : 3); i++) {
        fathom_enter(handle);
        add(1);
        fathom_leave(handle);
    }
    fathom_end("around");
    if (child)
        REQUIRE(status_of(child) == 0);
}

SCENARIO(closes_descriptors, 0)
{
    int first = dup(0);
    close(first);
    fathom_begin("touch");
    REQUIRE(dup(0) == first);
    for (int round = 0; round < 3; round++) {
        uint8_t *pages = map_pages(200, PROT_READ | PROT_WRITE);
        for (int i = 0; i < 200; i++)
            pages[i * PAGE] = 1;
        closefrom(3);
        pair("after", 5);
    }
    fathom_end("touch");
}

static volatile long handled;

static void in_handler(int signal, siginfo_t *info, void *context)
{
    pair("handler", 3);
    handled++;
}

SCENARIO(interrupted, 0)
{
    pair("handler", 3);
    handle(SIGALRM, in_handler, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    long calls = 0;
    for (; handled < 300; calls++)
        pair("loop", 0);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", calls, handled + 1);
}

SCENARIO(direct_read, 0)
{
    const char *names[] = {"flops", "wall_ns", "cpu_ns", "page-faults", "no such count"};
    int counters[5];
    int64_t before[5], after[5];
    for (int i = 0; i < 5; i++)
        counters[i] = fathom_counter(names[i]);
    uint8_t *pages = map_pages(100, PROT_READ | PROT_WRITE);
    long most_ns = -now(CLOCK_THREAD_CPUTIME_ID);
    fathom_read(counters, 5, before);
    add(1234);
    usleep(20000);
    burn(10000000);
    for (int i = 0; i < 100; i++)
        pages[i * PAGE] = 1;
    fathom_read(counters, 5, after);
    printf("%ld\n", most_ns + now(CLOCK_THREAD_CPUTIME_ID));
    for (int i = 0; i < 5; i++)
        printf("%ld\n", after[i] == FATHOM_NO_COUNT ? -1 : (long)(after[i] - before[i]));
}

SCENARIO(short_and_long, 0)
{
    for (int i = 0; i < 20000; i++)
        pair("short", 1);
    long most_ns = 0;
    begin_timed("long", &most_ns);
    burn(5000000);
    end_timed("long", &most_ns);
    printf("long %ld\n", most_ns);
}

SCENARIO(odd_texts, 0)
{
    pair("=1+1", 1);
    pair("a,\"b\"\n\033[2J\xff", 1);
}

// Each is a thread's first guess, or follows a wrong one.
SCENARIO(every_first_byte, 0)
{
    for (int byte = UINT8_MAX; byte >= 0; byte--)
        pair((char[]){(char)byte, '\0'}, 1);
}

static sigjmp_buf way_out;

static void jump_out(int number)
{
    siglongjmp(way_out, number);
}

SCENARIO(jumped_out, 0)
{
    static volatile int jumps;
    pair("loop", 0);
    signal(SIGALRM, jump_out);
    if (sigsetjmp(way_out, true) == 0 || ++jumps < 60) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 2000}}, NULL);
        for (;;)
            pair("loop", 0);
    }
    pair("after", 1000);
}
