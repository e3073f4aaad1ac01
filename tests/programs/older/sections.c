// Uses of libhpm, good and bad. Tests find lines by their comments.
#include <fcntl.h>
#include <libhpc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static void section(int id, const char *label, long flops)
{
    hpmStart(id, label); // any start
    add_up(flops);
    hpmStop(id);
}

static void nested(void)
{
    hpmInit(7, "my test ");
    hpmStart(1, "outer"); // outer start
    usleep(20000);
    for (int i = 0; i < 10; i++)
        section(2, "inner", 1000);
    hpmStart(3, "nap");
    usleep(30000);
    hpmStop(3);
    hpmStop(1); // outer stop
    hpmTerminate(7);
    char name[64];
    snprintf(name, sizeof name, "perfhpm0007.%d", getpid());
    printf("%d\n", access(name, R_OK) == 0);
    snprintf(name, sizeof name, "hpm0007_my_test_%d.viz", getpid());
    printf("%d\n", access(name, R_OK) == 0);
}

static void oddities(void)
{
    hpmInit(3, "/some/folder/odd");
    int next = 1999;
    hpmStart(++next, "Tempo d'esecuzione");
    add_up(10);
    hpmStop(next);
    char *label = strdup("freed");
    hpmStart(5, label);
    memset(label, 'x', strlen(label));
    free(label);
    add_up(20);
    hpmStart(6, "overlaps");
    add_up(30);
    hpmStop(5);
    add_up(40);
    hpmStop(6);
    section(7, "twin", 1);
    section(8, "twin", 2);
    section(9, "two\nlines\033[2J", 3);
    hpm_start(10);
    hpm_stop(10);
    hpm_tstart(11);
    hpm_tstop(11);
    hpmTerminate(0x44000000);
    printf("%d\n", hpm_error_count);
}

static void parents(void)
{
    hpm_init(0);
    hpmStart(1, "parent");
    hpmStartx(2, HPM_NO_PARENT, "orphan");
    hpmTstartx(3, 1, "child");
    usleep(20000);
    hpmTstop(3);
    hpmStop(2);
    hpmStop(1);
    hpm_terminate(0);
}

static void *in_thread(void *number)
{
    hpmTstart(1, "shared");
    add_up(1000);
    hpmTstop(1);
    hpmTstart(10 + (int)(long)number, "own");
    add_up(100 * (long)number);
    hpmTstop(10 + (int)(long)number);
    return NULL;
}

static void threads(void)
{
    hpmInit(0, "threads");
    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, in_thread, (void *)(i + 1));
    for (long i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    hpmTerminate(0);
}

static void counters(void)
{
    long long values[10], few[3] = {0, 0, 77};
    double seconds;
    values[8] = 77;
    hpmInit(0, "counters");
    add_up(500);
    hpmGetCounters(values);
    usleep(20000);
    hpmGetTimeAndCounters(2, &seconds, few);
    for (int i = 0; i < 9; i++)
        printf("%lld ", values[i]);
    printf("%lld %lld %f\n", few[1], few[2], seconds);
    hpmTerminate(0);
}

static int ends_late;

__attribute__((destructor)) static void late(void)
{
    if (ends_late)
        section(9, "destructor", 50);
}

static void misuse(void)
{
    hpmStart(1, "early"); // before init
    hpmStop(1);
    hpmInit(2, "misuse");
    for (int i = 0; i < 3; i++)
        hpmStop(40);   // no start
    hpmStart(3, NULL); // null label
    hpmStop(3);
    hpmStart(4, "open"); // left open
    hpmTerminate(2);
    ends_late = 1;
}

static void unterminated(void)
{
    hpmInit(1, "unterminated"); // never terminated
    section(1, "work", 100);
    exit(5);
}

static void killed(void)
{
    hpmInit(0, "killed");
    section(1, "work", 100);
    raise(SIGKILL);
}

static void forks(void)
{
    hpmInit(0, "forks");
    section(1, "work", 100);
    for (int idle = 0; idle < 2; idle++) {
        if (fork() == 0) {
            if (!idle) {
                section(1, "work", 7);
                hpmTerminate(0);
            }
            exit(0);
        }
        wait(NULL);
    }
    hpmTerminate(0);
    printf("%d\n", getpid());
}

static void closes_all(void)
{
    hpmInit(0, "closes");
    section(1, "work", 100);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    for (int fd = 0; fd < 3; fd++)
        open("data", O_WRONLY | O_CREAT, 0600);
    mkdir("later", 0700);
    if (chdir("later") != 0)
        exit(1);
    section(1, "work", 100);
    hpmTerminate(0);
}

static void simple(void)
{
    hpmInit(0, "simple");
    section(1, "work", 100);
    hpmTerminate(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(nested),   SCENARIO(oddities), SCENARIO(parents),      SCENARIO(threads),
        SCENARIO(counters), SCENARIO(misuse),   SCENARIO(unterminated), SCENARIO(killed),
        SCENARIO(forks),    SCENARIO(simple),   SCENARIO(closes_all),   {0},
    };
    return run_scenario(scenarios, argv[argc - 1]);
}
