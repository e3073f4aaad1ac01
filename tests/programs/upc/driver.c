// Usage: driver [abort|pthreads]. Emits what a UPC runtime would for "sort.upc", on three threads
// that are forked processes, as GNU UPC's are.
// lint: -D_GNU_SOURCE -Itests/programs/upc
#include <assert.h>
#include <pthread.h>
#include <pupc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gasp.h"
#include "gasp_upc.h"
#include "upc.h"

__thread int MYTHREAD;
static __thread gasp_context_t context;
static pthread_barrier_t *barrier;
static const char *how = "";

#define NOTIFY(tag, type, line, ...) \
    gasp_event_notify(context, tag, type, "sort.upc", line, 0, ##__VA_ARGS__)
#define AROUND(statement, tag, line, ...)         \
    NOTIFY(tag, GASP_START, line, ##__VA_ARGS__); \
    statement;                                    \
    NOTIFY(tag, GASP_END, line, ##__VA_ARGS__)
#define EVENT(...) AROUND(, __VA_ARGS__)

static void transfers(void)
{
    char local[8];
    size_t mine = (size_t)MYTHREAD, next = (mine + 1) % THREADS, first = 0;
    for (int i = 0; i < 5; i++) {
        EVENT(GASP_UPC_GET, 10, 1, local, &next, (size_t)8);
    }
    EVENT(GASP_UPC_PUT, 11, 0, &next, local, (size_t)4);
    EVENT(GASP_UPC_MEMGET, 12, local, &first, (size_t)100);
    EVENT(GASP_UPC_MEMPUT, 13, &next, local, (size_t)200);
    EVENT(GASP_UPC_MEMCPY, 14, &mine, &next, (size_t)300);
    EVENT(GASP_UPC_MEMCPY, 15, &next, &mine, (size_t)400);
    EVENT(GASP_UPC_MEMSET, 16, &next, 0, (size_t)500);
#ifdef BERKELEY
    EVENT(GASP_UPC_ALL_BROADCAST, 17, &mine, &first, (size_t)10, 0);
    AROUND(EVENT(GASP_UPC_WAIT, 99, 0, 0), GASP_UPC_ALL_EXCHANGE, 18, &mine, &mine, (size_t)10, 0);
#else
    AROUND(EVENT(GASP_UPC_PUT, 18, 0, &mine, local, (size_t)1), GASP_UPC_FORALL, 17);
#endif
    assert(gasp_control(context, 0));
    EVENT(GASP_UPC_GET, 99, 1, local, &next, (size_t)8);
    assert(!pupc_control(1));
}

static void user_events(void)
{
    unsigned phase = gasp_create_event(context, "phase", NULL);
    assert(phase >= GASP_UPC_USEREVT_START && phase <= GASP_UPC_USEREVT_END);
    assert(pupc_create_event("phase", "again") == phase);
    AROUND(usleep(20000), phase, 30);
    pupc_event_start(phase);
    pupc_event_atomic(pupc_create_event("mark", "%d"), 7);
    pupc_event_end(phase);
}

static void *run_thread(void *number)
{
    MYTHREAD = (int)(size_t)number;
    context = gasp_init(GASP_MODEL_UPC, NULL, NULL);
    EVENT(GASP_C_FUNC, 1, "main");
    EVENT(GASP_UPC_ALL_ALLOC, 2, (size_t)3, (size_t)64);
    EVENT(GASP_UPC_LOCK, 3, &number);
    gasp_event_notify(context, GASP_UPC_UNLOCK, GASP_START, NULL, 0, 0, &number);
    gasp_event_notify(context, GASP_UPC_UNLOCK, GASP_END, NULL, 0, 0, &number);
    NOTIFY(GASP_UPC_WAIT, GASP_END, 99, 0, 0);
    NOTIFY(70000, GASP_ATOMIC, 99);
    transfers();
    user_events();
    pthread_barrier_wait(barrier);
    if (MYTHREAD == 1)
        usleep(200000);
#ifdef GASP_UPC_BARRIER
    AROUND(pthread_barrier_wait(barrier), GASP_UPC_BARRIER, 40, 0, 0);
#else
    EVENT(GASP_UPC_NOTIFY, 40, 0, 0);
    AROUND(pthread_barrier_wait(barrier), GASP_UPC_WAIT, 40, 0, 0);
#endif
    if (strcmp(how, "abort") == 0 && MYTHREAD == 2) {
        NOTIFY(GASP_UPC_NONCOLLECTIVE_EXIT, GASP_ATOMIC, 50, 3);
    } else {
        EVENT(GASP_UPC_COLLECTIVE_EXIT, 51, 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_barrierattr_t attributes;
    pthread_t threads[THREADS];
    how = argc > 1 ? argv[1] : "";
    barrier = mmap(0, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &attributes, THREADS);
    int as_pthreads = strcmp(how, "pthreads") == 0, status = 0;
    for (size_t i = 0; i < THREADS; i++) {
        if (as_pthreads)
            pthread_create(&threads[i], NULL, run_thread, (void *)i);
        else if (fork() == 0)
            return run_thread((void *)i) != NULL;
    }
    for (size_t i = 0; i < THREADS && !status; i++)
        as_pthreads ? pthread_join(threads[i], NULL) : wait(&status);
    return status != 0;
}
