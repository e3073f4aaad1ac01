// The timing of OpenMP's constructs, whichever runtime reports them.
#pragma once

#include "runtime/regions/teams.h"
#include "runtime/sites/sites.h"
#include "runtime/trace/trace.h"

// X(variable, name in the profile, class)
#define OPENMP_OPERATIONS(X)                                \
    X(op_parallel, "omp parallel", PARALLEL)                \
    X(op_teams, "omp teams", PARALLEL)                      \
    X(op_for, "omp for", LOOP)                              \
    X(op_sections, "omp sections", LOOP)                    \
    X(op_task, "omp task", TASK)                            \
    X(op_barrier, "omp barrier", BARRIER)                   \
    X(op_implicit_barrier, "omp implicit barrier", BARRIER) \
    X(op_taskwait, "omp taskwait", WAIT)                    \
    X(op_taskgroup, "omp taskgroup", WAIT)                  \
    X(op_critical, "omp critical", LOCK)                    \
    X(op_atomic, "omp atomic", LOCK)                        \
    X(op_ordered, "omp ordered", LOCK)                      \
    X(op_set_lock, "omp_set_lock", LOCK)                    \
    X(op_set_nest_lock, "omp_set_nest_lock", LOCK)

#define X(variable, name, class) extern const struct operation variable;
OPENMP_OPERATIONS(X)
#undef X

// A stretch of one thread's time, less the tasks that it runs meanwhile.
struct stretch {
    uint64_t began;
    uint64_t task_ticks; // the thread's total at that time
};

struct stretch stretch_begin(void);
// The address is one that this thread will return to.
void stretch_end(struct stretch stretch, const struct operation *operation, const void *address);
// For a barrier that all the team passes, or a wait for tasks.
void stretch_end_wait(struct stretch stretch, const struct operation *operation,
                      const void *address);
// An untied task runs in parts, and is counted when the last has `finished`.
void stretch_end_task(struct stretch stretch, const void *address, bool finished);

// One thread's part in one run of a parallel region.
struct member {
    _Alignas(64) struct ledger_site *region_site;
    struct ledger_site *barrier_site;
    uint64_t joined;
    struct stretch barrier; // which may be the closing one; zeros while it is in none
    uint64_t task_ticks;
    struct team *team;
    int64_t barriers; // that it has passed, in a traced run
    struct ledger_site *loop_site;
    struct stretch loop;
};

// One run of a parallel region. A forked child finds it zeroed.
struct team {
    // What libgomp's threads are to run. It looks for the reductions in the first word.
    void *reductions;
    void (*function)(void *);
    void *data;
    const struct operation *loop; // that the region is combined with, or NULL

    const struct operation *operation; // op_parallel, unless it is changed before any thread joins
    const void *address;
    struct member *outer; // the master's part in the enclosing region
    struct region_team *for_regions;
    struct team *next;
    int64_t run; // tells it from all others, in a traced run
    bool in_use;
    unsigned capacity;
    unsigned size;
    struct member members[];
};

// On the master, before any thread joins. NULL if there is no memory; the others accept that.
struct team *team_begin(const void *address, unsigned most_threads);
void team_join(struct team *team);
// Of the calling thread's innermost region, or NULL.
struct team *team_current(void);
// The thread enters a barrier, which closes the region unless it departs again.
void team_arrive(void);
void team_depart(void);
// Before a task, which may run in the closing barrier. Give regions_team_leave the result after it.
struct region_team *team_resume_work(void);
// On the master, after the closing barrier. Workers are not told of its end until there is more
// work, if ever, so this counts the region and the barrier for them all.
void team_end(struct team *team);

// Tell a trace of a lock: before the call that took it ends, and before it is released.
void lock_taken(const struct ledger_site *site, uint64_t lock);
void lock_released(uint64_t lock);

// A worksharing construct of the calling thread's innermost region.
void loop_begin(struct ledger_site *site);
void loop_end(void);
