// Each construct, a known number of times on three threads. Tests find the lines by their comments.
#include <omp.h>
#include <stdio.h>

enum {
    THREADS = 3,
    ROUNDS = 5,
};

static long total;
static omp_lock_t lock;
static omp_nest_lock_t nest_lock;

static void add(long amount)
{
    __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED);
}

static void share_work(void)
{
#pragma omp parallel num_threads(THREADS) // sharing
    {
#pragma omp for schedule(dynamic) // dynamic
        for (int i = 0; i < 12; i++)
            add(i);
#pragma omp for schedule(static) nowait // static
        for (int i = 0; i < 12; i++)
            add(i);
#pragma omp barrier  // barrier
#pragma omp sections // sections
        {
#pragma omp section
            add(1);
#pragma omp section
            add(2);
        }
#pragma omp for ordered schedule(guided) nowait // guided
        for (int i = 0; i < 7; i++) {
#pragma omp ordered // ordered
            add(i);
        }
        add(1);
    }
#pragma omp parallel for schedule(dynamic, 2) num_threads(THREADS) // combined
    for (int i = 0; i < 12; i++)
        add(i);
}

static void take_locks(void)
{
#pragma omp parallel num_threads(THREADS) // locking
    for (int i = 0; i < 4; i++) {
#pragma omp critical // critical
        add(1);
        omp_set_lock(&lock); // lock
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest_lock); // outer lock
        omp_set_nest_lock(&nest_lock); // inner lock
        omp_unset_nest_lock(&nest_lock);
        omp_unset_nest_lock(&nest_lock);
    }
}

// It makes 2^depth - 1 tasks.
static void divide(int depth)
{
    if (!depth)
        return;
#pragma omp task // recursive
    divide(depth - 1);
    divide(depth - 1);
#pragma omp taskwait // taskwait
    add(1);
}

static void make_tasks(void)
{
    long reduced = 0;
#pragma omp parallel num_threads(THREADS) reduction(task, + : reduced) // tasking
#pragma omp master
    {
        divide(6);
#pragma omp taskloop num_tasks(100) // taskloop
        for (int i = 0; i < 200; i++)
            add(i);
        for (int i = 0; i < 4; i++) {
#pragma omp task untied // untied
            {
                add(i);
#pragma omp taskyield
                add(i);
            }
#pragma omp task in_reduction(+ : reduced) // reducing
            reduced += i;
        }
    }
    add(reduced);
}

static void nest(void)
{
#pragma omp parallel num_threads(2) // outer
    {
#pragma omp parallel num_threads(2) // inner
        add(1);
        add(1);
    }
}

int main(void)
{
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
    omp_set_max_active_levels(2);
    for (int round = 0; round < ROUNDS; round++) {
        share_work();
        take_locks();
        make_tasks();
        nest();
    }
    printf("%ld\n", total);
    return 0;
}
