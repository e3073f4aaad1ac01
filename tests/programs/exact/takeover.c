// Scenarios for a process with no launcher. Only work after the first call of take_over counts.
#include "scenario.h"

#include <poll.h>
#include <sys/time.h>
#include <time.h>

#include "runtime/monitor/counts.h"
#include "runtime/monitor/monitor.h"

enum {
    THREADS = 8
};

static void take_over(void)
{
    errno = EDOM;
    monitor_attach();
    REQUIRE(errno == EDOM);
}

SCENARIO(alone, 1000)
{
    work(77);
    take_over();
    work(1000);
}

static int waking[2];
static pthread_barrier_t all_there;

static void *wait_in_call(void *kind)
{
    char byte;
    struct timespec pause = {.tv_nsec = 400000000};
    pthread_barrier_wait(&all_there);
    if (strcmp(kind, "sleep") == 0)
        REQUIRE(nanosleep(&pause, &pause) == 0);
    if (strcmp(kind, "read") != 0)
        REQUIRE(poll(&(struct pollfd){waking[0], POLLIN, 0}, 1, -1) == 1);
    else
        REQUIRE(read(waking[0], &byte, 1) == 1);
    work(100);
    return NULL;
}

SCENARIO(blocked_threads, 300)
{
    REQUIRE(pipe(waking) == 0);
    pthread_barrier_init(&all_there, NULL, 4);
    pthread_t threads[] = {start_thread(wait_in_call, "sleep"), start_thread(wait_in_call, "poll"),
                           start_thread(wait_in_call, "read")};
    pthread_barrier_wait(&all_there);
    usleep(50000);
    take_over();
    REQUIRE(write(waking[1], "xx", 2) == 2);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

SCENARIO(many_threads, 20000)
{
    pthread_t threads[200];
    const size_t count = sizeof threads / sizeof *threads;
    REQUIRE(pipe(waking) == 0);
    pthread_barrier_init(&all_there, NULL, count + 1);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(wait_in_call, "read");
    pthread_barrier_wait(&all_there);
    take_over();
    for (size_t i = 0; i < count; i++)
        REQUIRE(write(waking[1], "x", 1) == 1);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static volatile bool taken;

// Its sums live in vector registers all the while.
static void *compute(void *unused)
{
    double ones = 0, twos = 0;
    pthread_barrier_wait(&all_there);
    while (!taken) {
        ones += 1;
        twos += 2;
    }
    REQUIRE(twos == 2 * ones);
    work(100);
    return unused;
}

SCENARIO(running_thread, 100)
{
    pthread_barrier_init(&all_there, NULL, 2);
    pthread_t thread = start_thread(compute, NULL);
    pthread_barrier_wait(&all_there);
    take_over();
    taken = true;
    pthread_join(thread, NULL);
}

static void *call_first(void *unused)
{
    take_over();
    work(100);
    return unused;
}

// Some are still being created, and the others wait for the library's lock.
SCENARIO(all_call_at_once, 800)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(call_first, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    return call_first(NULL);
}

SCENARIO(main_thread_has_ended, 100)
{
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static char alternate[1 << 16];

static void work_on_alternate_stack(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    char here;
    REQUIRE(&here > alternate && &here < alternate + sizeof alternate);
    take_over();
    work(100);
}

static void *take_signal(void *unused)
{
    sigset_t blocked;
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    pthread_barrier_wait(&all_there);
    pthread_barrier_wait(&all_there);
    raise(SIGUSR1);
    raise(SIGUSR1);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    REQUIRE(sigismember(&blocked, SIGUSR2) && !sigismember(&blocked, SIGUSR1));
    return unused;
}

static void signal_another_thread(bool take_over_first)
{
    handle(SIGUSR1, work_on_alternate_stack, SA_ONSTACK);
    pthread_barrier_init(&all_there, NULL, 2);
    pthread_t thread = start_thread(take_signal, NULL);
    pthread_barrier_wait(&all_there);
    if (take_over_first)
        take_over();
    pthread_barrier_wait(&all_there);
    pthread_join(thread, NULL);
    // glibc does this with the signal that the translator uses too.
    REQUIRE(setgid(getgid()) == 0);
}

SCENARIO(earlier_handlers, 200)
{
    signal_another_thread(true);
}

SCENARIO(inside_a_handler, 200)
{
    signal_another_thread(false);
}

SCENARIO(children, 1500)
{
    take_over();
    pid_t child = fork();
    if (child == 0) {
        work(500);
        execl("/proc/self/exe", arguments[0], "only_work", NULL);
    }
    REQUIRE(status_of(child) == 0);
}

SCENARIO(only_work, 0)
{
    work(1000);
}

static struct count_source *source;
static volatile long ticks;

static void work_and_read(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    work(3);
    ticks++;
    count_source_read(source);
}

// Unlike the others, it has no use without the translator.
SCENARIO(reading_under_a_fast_timer, 0)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    take_over();
    source = count_source_open();
    uint64_t first = count_source_read(source)->of[EXACT_FLOPS_X87], done = 0;
    handle(SIGALRM, work_and_read, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (long round = 0; ticks < 1000; round++) {
        work(round % 11);
        done += (uint64_t)round % 11;
        count_source_read(source);
    }
    sigprocmask(SIG_BLOCK, &alarms, NULL);
    REQUIRE(count_source_read(source)->of[EXACT_FLOPS_X87] - first == done + 3 * (uint64_t)ticks);
}

static char large[1 << 20];

static void *write_large(void *unused)
{
    REQUIRE(write(waking[1], large, sizeof large) == sizeof large);
    return unused;
}

SCENARIO(thread_in_a_long_write, 0)
{
    char byte;
    REQUIRE(pipe(waking) == 0);
    pthread_t thread = start_thread(write_large, NULL);
    REQUIRE(read(waking[0], &byte, 1) == 1);
    usleep(200000);
    take_over();
    for (ssize_t left = sizeof large - 1; left > 0;)
        left -= read(waking[0], large, sizeof large);
    pthread_join(thread, NULL);
}

#ifdef RESTARTABLE
__attribute__((used, section("__rseq_cs"))) static const uint64_t critical_section[4];
#endif
