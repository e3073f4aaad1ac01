// Usage: delays [kill|fork|stop|resize]. Plants delays, and prints the waits as its own clock saw
// them. lint: -D_GNU_SOURCE
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DELAY_US = 100000,
    // For waits whose length is checked. A thread may have to wait for a CPU for a tenth of it.
    LONG_DELAY_US = 300000,
};

static void late_thread(void)
{
    double arrived[3];
    int tids[3];
#pragma omp parallel num_threads(3) // late
    {
        int me = omp_get_thread_num();
        tids[me] = gettid();
        if (me == 2)
            usleep(LONG_DELAY_US); // cause
        arrived[me] = omp_get_wtime();
    }
    double end = omp_get_wtime();
    for (int i = 0; i < 3; i++)
        printf("%d %f\n", tids[i], end - arrived[i]);
}

static void tasks_in_barrier(void)
{
#pragma omp parallel num_threads(2) // busy
#pragma omp master
    for (int i = 0; i < 4; i++) {
#pragma omp task // sleeper
        usleep(DELAY_US / 2);
    }
}

static void held_lock(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    int asking = 0;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            omp_set_lock(&lock); // free
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            while (!__atomic_load_n(&asking, __ATOMIC_ACQUIRE))
                usleep(1000);
            usleep(LONG_DELAY_US);
        } else {
            __atomic_store_n(&asking, 1, __ATOMIC_RELEASE);
            omp_set_lock(&lock); // held
        }
        omp_unset_lock(&lock);
    }
}

// The child leaves a region that its parent began, and starts another.
static int fork_inside(void)
{
    pid_t child = 0;
    int status = 0;
#pragma omp parallel num_threads(1)
    child = fork();
    if (child)
        return waitpid(child, &status, 0) < 0 || status;
#pragma omp parallel num_threads(2) // child
    usleep(1);
    return 0;
}

static void killed_inside(void)
{
#pragma omp parallel num_threads(2) // endless
    {
        usleep(DELAY_US);
#pragma omp barrier
        raise(SIGKILL);
    }
}

static void resized_teams(void)
{
    for (int i = 0; i < 20; i++) {
#pragma omp parallel num_threads(2 + i % 2)
        usleep(DELAY_US / 5);
    }
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (strcmp(how, "fork") == 0)
        return fork_inside();
    if (strcmp(how, "stop") == 0)
        killed_inside();
    if (strcmp(how, "resize") == 0)
        return resized_teams(), 0;
    tasks_in_barrier();
    held_lock();
    late_thread();
    fflush(stdout);
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    // Workers are still in the last barrier, but wait for nobody.
    usleep(DELAY_US / 2);
    return 0;
}
