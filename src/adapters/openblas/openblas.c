// Tells regions of the work that OpenBLAS hands to its own threads. A build that uses OpenMP has no
// such threads, and needs no adapter.
//
// All that work passes through exec_blas_async as a list of jobs. While the caller has a region
// open, each job's function is replaced by a thunk, which joins the caller's team for the job's
// time. A job's arguments have no room for more, so each waiting job has a thunk of its own.
#include "adapters/wrapper.h"
#include "base/macros.h"
#include "runtime/regions/teams.h"
#include "runtime/sites/sites.h"

// Jobs have many signatures, with at most two floating-point arguments in registers and eight words
// on the stack. Passing on more than the caller gave is harmless, so one thunk serves them all.
#define PARAMETERS                                                                          \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k, \
        long l, long m, long n, double x, double y
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, x, y

typedef long job_function(PARAMETERS);

// The start of OpenBLAS's blas_queue_t, which has been the same since GotoBLAS2.
struct job {
    job_function *function;
    long position;
    long assigned;
    void *arguments[5];
    struct job *next;
};

// Jobs --------------------------------------------------------------------------------------------

enum {
    THUNK_COUNT = 512
};

// A job that has been handed out and has not begun.
static struct waiting_job {
    struct job *job; // NULL if the place is free
    job_function *function;
    struct region_team *team;
} waiting[THUNK_COUNT];

static THREAD_LOCAL unsigned called_thunk;
static THREAD_LOCAL struct region_team *own_team; // whose jobs the thread has yet to wait for

__attribute__((noinline)) static long run_job(PARAMETERS)
{
    const struct waiting_job taken = waiting[called_thunk];
    // The caller may hand the same job out again.
    taken.job->function = taken.function;
    __atomic_store_n(&waiting[called_thunk].job, NULL, __ATOMIC_RELEASE);
    regions_team_join(taken.team);
    long result = taken.function(ARGUMENTS);
    regions_team_leave(taken.team);
    return result;
}

#define DEFINE_THUNK(slot)               \
    static long thunk_##slot(PARAMETERS) \
    {                                    \
        called_thunk = slot;             \
        return run_job(ARGUMENTS);       \
    }
#define NAME_THUNK(slot) thunk_##slot,

EACH_OF_512(DEFINE_THUNK)
static job_function *const thunks[THUNK_COUNT] = {EACH_OF_512(NAME_THUNK)};

static void warn_of_lack(const char *remedy)
{
    static bool warned;
    if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        sites_warn("regions lack some of the work of OpenBLAS's threads", remedy);
}

static void end_team(void)
{
    regions_team_end(own_team);
    own_team = NULL;
}

static void begin_team(struct job *job)
{
    // LU decomposition does not always wait for its last jobs with exec_blas_async_wait.
    end_team();
    own_team = regions_team_begin();
    if (!own_team)
        return;
    for (size_t slot = 0; job && slot < THUNK_COUNT; slot++) {
        struct job *none = NULL;
        if (!__atomic_compare_exchange_n(&waiting[slot].job, &none, job, false, __ATOMIC_ACQUIRE,
                                         __ATOMIC_RELAXED))
            continue;
        waiting[slot].function = job->function;
        waiting[slot].team = own_team;
        job->function = thunks[slot];
        job = job->next;
    }
    if (job)
        warn_of_lack("call OpenBLAS from fewer threads at a time");
}

// Copies of the library ---------------------------------------------------------------------------

typedef int server_call(long number, struct job *jobs);

// Python's wheels each bring a copy, and each copy needs wrappers that lead back to it.
#define EACH_COPY(X) EACH_OF_8(X, 0)
#define DEFINE_WRAPPERS(copy)                                    \
    static server_call *real_hand_out_##copy, *real_wait_##copy; \
    static int hand_out_##copy(long position, struct job *jobs)  \
    {                                                            \
        begin_team(jobs);                                        \
        return real_hand_out_##copy(position, jobs);             \
    }                                                            \
    static int wait_##copy(long count, struct job *jobs)         \
    {                                                            \
        if (!own_team)                                           \
            return real_wait_##copy(count, jobs);                \
        int result = real_wait_##copy(count, jobs);              \
        end_team();                                              \
        return result;                                           \
    }
#define LIST_WRAPPERS(copy)                                                        \
    {{"exec_blas_async", (void *)hand_out_##copy, (void **)&real_hand_out_##copy}, \
     {"exec_blas_async_wait", (void *)wait_##copy, (void **)&real_wait_##copy}},

EACH_COPY(DEFINE_WRAPPERS)
static const struct binding wrappers[][2] = {EACH_COPY(LIST_WRAPPERS)};

static const char *remedy_for_unseen_copy;

bool adapter_attach(const struct library *library)
{
    size_t copy = 0;
    while (copy < COUNT_OF(wrappers) && !binding_wrap(library, wrappers[copy], COUNT_OF(*wrappers)))
        copy++;
    if (copy == COUNT_OF(wrappers))
        remedy_for_unseen_copy = "load at most eight copies of OpenBLAS";
    else if (!binding_imports(library, wrappers[copy][0].name))
        remedy_for_unseen_copy = "use an OpenBLAS that is linked without -Bsymbolic";
    return true;
}

// Only now is it known whether the program has had any regions.
__attribute__((destructor)) static void warn_of_unseen_copy(void)
{
    if (remedy_for_unseen_copy && regions_are_in_use())
        warn_of_lack(remedy_for_unseen_copy);
}
