// Uses of PerfSuite, good and bad. Tests find lines by their comments.
#include <pshwpc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static void check(int code)
{
    if (code != PS_SUCCESS) {
        printf("%s\n", ps_strerror(code));
        exit(1);
    }
}

static void count(long flops)
{
    check(ps_hwpc_start()); // any start
    add_up(flops);
    check(ps_hwpc_suspend());
}

static void print_counts(void)
{
    int events;
    char **names;
    long long values[64];
    check(ps_hwpc_numevents(&events));
    check(ps_hwpc_eventnames(&names));
    check(ps_hwpc_read(values));
    for (int i = 0; i < events; i++) {
        printf("%s=%lld ", names[i], values[i]);
        free(names[i]);
    }
    free(names);
    puts("");
}

static void simple(void)
{
    unsigned long long before, after;
    check(ps_rtc(&before));
    printf("%d\n", ps_hwpc_init());
    count(1000);
    add_up(55);
    usleep(50000);
    count(2000);
    print_counts();
    check(ps_hwpc_stop("out"));
    char name[64];
    snprintf(name, sizeof name, "out.%d.xml", getpid());
    check(ps_rtc(&after));
    printf("%d %d\n", access(name, R_OK) == 0, after > before);
    check(ps_hwpc_shutdown());
}

// As TAU marks its phases.
static void phases(void)
{
    check(ps_hwpc_init());
    count(10);
    setenv("PS_HWPC_ANNOTATION", "<one> & \"\1\xff", 1);
    check(ps_hwpc_xml_write("phase.0"));
    check(ps_hwpc_reset());
    count(20);
    setenv("PS_HWPC_ANNOTATION", "two", 1);
    check(ps_hwpc_stop("phase.1"));
    check(ps_hwpc_start());
    add_up(40);
    print_counts();
    check(ps_hwpc_xml_write("phase.2"));
    add_up(5);
    check(ps_hwpc_stop("phase.3"));
}

static void *in_thread(void *flops)
{
    count((long)flops);
    check(ps_hwpc_stop("out"));
    return NULL;
}

static void threads(void)
{
    check(ps_hwpc_init());
    pthread_t threads[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, in_thread, (void *)(100 * (i + 1)));
    in_thread((void *)7);
    for (long i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void forks(void)
{
    check(ps_hwpc_init());
    count(100);
    if (fork() == 0) {
        count(7);
        check(ps_hwpc_stop("child"));
        exit(0);
    }
    wait(NULL);
    check(ps_hwpc_stop("parent"));
}

static void misuse(void)
{
    int codes[4];
    codes[0] = ps_hwpc_suspend(); // not counting
    codes[1] = ps_hwpc_start();   // never stopped
    codes[2] = ps_hwpc_start();   // twice
    codes[3] = ps_hwpc_read(NULL);
    add_up(30);
    printf("%d %d %d %d\n", codes[0], codes[1], codes[2], codes[3]);
}

static void to_exit(void)
{
    check(ps_hwpc_psrun());
    add_up(60);
}

static void tiny(void)
{
    check(ps_hwpc_init());
    for (int i = 0; i < 100000; i++)
        count(1);
    check(ps_hwpc_stop("out"));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(simple), SCENARIO(phases),  SCENARIO(threads), SCENARIO(forks),
        SCENARIO(misuse), SCENARIO(to_exit), SCENARIO(tiny),    {0},
    };
    return run_scenario(scenarios, argv[argc - 1]);
}
