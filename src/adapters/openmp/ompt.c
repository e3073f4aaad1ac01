// OpenMP runtimes that have the standard's tool interface: LLVM's, and those derived from it.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "adapters/openmp/constructs.h"
#include "adapters/openmp/ompt_abi.h"
#include "adapters/wrapper.h"
#include "base/macros.h"
#include "runtime/monitor/monitor.h"

#define UNUSED __attribute__((unused))

// A wait or a task that a thread is in. They nest as deeply as the program recurses.
struct level {
    struct stretch stretch;
    const union ompt_data *task; // NULL for a wait
    const union ompt_data *interrupted;
    const void *address;        // of a wait for dependences, whose end names none
    struct region_team *joined; // for the time of a task
};

static THREAD_LOCAL struct {
    struct level *levels;
    unsigned capacity;
    unsigned depth;
    struct ledger_site *lock_site;
    uint64_t lock_asked;
    const void *taskloop; // the address of the one whose tasks it is making
    bool starts_team;     // it has just joined a league
} thread;

static struct loaded_elf runtime;
static bool is_finalized;

// What stands in the place of a team for a region that the runtime makes for itself.
static const char runtimes_own;

static void push(const union ompt_data *task, const union ompt_data *interrupted,
                 const void *address)
{
    if (thread.depth == thread.capacity && monitor_attach_if_started()) {
        unsigned capacity = MAX_OF(2 * thread.capacity, 8);
        monitor_lock();
        struct level *levels = monitor_allocate_inherited(capacity * sizeof *levels);
        monitor_unlock();
        if (levels) {
            for (unsigned i = 0; i < thread.depth; i++)
                levels[i] = thread.levels[i];
            thread.levels = levels;
            thread.capacity = capacity;
        }
    }
    if (thread.depth < thread.capacity)
        thread.levels[thread.depth] = (struct level){stretch_begin(), task, interrupted, address,
                                                     task ? team_resume_work() : NULL};
    thread.depth++;
}

// NULL if there was no memory for it.
static const struct level *innermost(void)
{
    return thread.depth - 1 < thread.capacity ? &thread.levels[thread.depth - 1] : NULL;
}

static const struct level *pop_wait(void)
{
    const struct level *level;
    do {
        level = innermost();
        thread.depth -= thread.depth > 0;
    } while (level && level->task);
    return level;
}

// Two threads may leave an untied task at once. Then only one hears of it, and maybe not the one
// that ran its last part, which learns here that it is back in what the task had interrupted.
static void resume(const union ompt_data *task)
{
    const struct level *level = innermost();
    if (level && level->task && level->task != task && level->interrupted == task) {
        thread.depth--;
        regions_team_leave(level->joined);
    }
}

static bool is_in_program(const void *address)
{
    return address && !loaded_elf_holds(&runtime, (uint64_t)address);
}

// LLVM's runtime gives no address, or one of its own, for a taskloop, after a tail call, and at
// random while another thread leaves a critical section. The stack has the caller, if there is one.
static const void *find_caller(const struct operation *operation, const void *return_address)
{
    const struct ledger_site *path = site_find(operation, return_address);
    for (unsigned i = 0; path && i < MIN_OF(path->frame_count, 4U); i++) {
        if (is_in_program((const void *)path->frames[i]))
            return (const void *)path->frames[i];
    }
    const struct level *level = innermost();
    if (level && level->task)
        return level->task->pointer;
    const struct team *team = team_current();
    return team ? team->address : NULL;
}

#define PLACE(operation, address) \
    (is_in_program(address) ? address : find_caller(operation, CALLER))

// LLVM's runtime reports two regions that the program never wrote: one that holds the threads of
// each team in a league, and one for the hidden threads that run target tasks. A thread that the
// runtime has started begins the second, so only the C library's frames are above the runtime's.
static bool is_runtimes_own(const void *address, const void *return_address)
{
    enum {
        FRAMES_THAT_START_A_THREAD = 2
    };
    bool starts_team = thread.starts_team;
    thread.starts_team = false;
    if (is_in_program(address))
        return false;
    if (starts_team || !address || team_current())
        return starts_team;
    const struct ledger_site *path = site_find(&op_parallel, return_address);
    unsigned outside = 0;
    for (unsigned i = 0; path && i < path->frame_count; i++)
        outside += is_in_program((const void *)path->frames[i]);
    return path && path->whole_stack && outside <= FRAMES_THAT_START_A_THREAD;
}

static void join_league(const union ompt_data *league)
{
    team_join((struct team *)league->pointer);
    thread.starts_team = true;
}

// The master's own task does not always name its league, so the league's events stand in for it.
static void on_parallel_begin(UNUSED union ompt_data *task, UNUSED const void *frame,
                              union ompt_data *parallel, unsigned threads, int flags,
                              const void *address)
{
    if (flags & OMPT_PARALLEL_IS_LEAGUE) {
        struct team *league = team_begin(PLACE(&op_teams, address), threads);
        if (league)
            league->operation = &op_teams;
        parallel->pointer = league;
        join_league(parallel);
    } else if (is_runtimes_own(address, CALLER)) {
        parallel->pointer = &runtimes_own;
    } else {
        parallel->pointer = team_begin(PLACE(&op_parallel, address), threads);
    }
}

static void on_parallel_end(UNUSED union ompt_data *parallel, UNUSED union ompt_data *task,
                            int flags, UNUSED const void *address)
{
    struct team *team = flags & OMPT_PARALLEL_IS_LEAGUE ? team_current() : NULL;
    if (team && team->operation == &op_teams)
        team_end(team);
}

static void on_implicit_task(enum ompt_endpoint endpoint, union ompt_data *parallel,
                             union ompt_data *task, UNUSED unsigned threads, unsigned index,
                             int flags)
{
    if (flags & OMPT_TASK_IS_INITIAL) {
        if (endpoint == OMPT_BEGIN && index > 0 && parallel && parallel->pointer)
            join_league(parallel);
    } else if (endpoint == OMPT_BEGIN) {
        bool of_program = parallel->pointer != &runtimes_own;
        task->pointer = index == 0 && of_program ? parallel->pointer : NULL;
        if (of_program)
            team_join((struct team *)parallel->pointer);
    } else if (index == 0) {
        team_end((struct team *)task->pointer);
    }
}

static void on_work(enum ompt_work kind, enum ompt_endpoint endpoint,
                    UNUSED union ompt_data *parallel, UNUSED union ompt_data *task,
                    UNUSED uint64_t count, const void *address)
{
    if (kind == OMPT_WORK_TASKLOOP)
        thread.taskloop = endpoint == OMPT_BEGIN ? PLACE(&op_task, address) : NULL;
    bool is_loop =
        kind == OMPT_WORK_LOOP || (kind >= OMPT_WORK_LOOP_STATIC && kind <= OMPT_WORK_LOOP_OTHER);
    if (!is_loop && kind != OMPT_WORK_SECTIONS)
        return;
    const struct operation *operation = is_loop ? &op_for : &op_sections;
    if (endpoint == OMPT_BEGIN)
        loop_begin(site_find(operation, PLACE(operation, address)));
    else
        loop_end();
}

static const struct operation *wait_operation(enum ompt_sync kind)
{
    switch (kind) {
    case OMPT_SYNC_TASKWAIT:
        return &op_taskwait;
    case OMPT_SYNC_TASKGROUP:
        return &op_taskgroup;
    case OMPT_SYNC_BARRIER:
    case OMPT_SYNC_BARRIER_EXPLICIT:
        return &op_barrier;
    default:
        return &op_implicit_barrier;
    }
}

static void on_wait(enum ompt_sync kind, enum ompt_endpoint endpoint, union ompt_data *parallel,
                    union ompt_data *task, const void *address)
{
    resume(task);
    const struct operation *operation = wait_operation(kind);
    // Workers add up a reduction inside the runtime's own barrier, which never closes a region.
    bool may_close = operation == &op_implicit_barrier && kind != OMPT_SYNC_BARRIER_IMPLEMENTATION;
    if (endpoint == OMPT_BEGIN) {
        push(NULL, NULL, NULL);
        if (may_close)
            team_arrive();
        return;
    }
    const struct level *level = pop_wait();
    // Older runtimes mark the closing barrier only now, by naming no region.
    if (!parallel || kind == OMPT_SYNC_BARRIER_PARALLEL || kind == OMPT_SYNC_BARRIER_TEAMS)
        return;
    if (may_close)
        team_depart();
    if (level)
        stretch_end_wait(level->stretch, operation, PLACE(operation, address));
}

static void on_task_create(union ompt_data *parent, UNUSED const void *frame, union ompt_data *task,
                           int flags, UNUSED int has_dependences, const void *address)
{
    // A thread's waits for dependences share `task`, and LLVM aborts if one finds it written to.
    if (flags & OMPT_TASK_IS_TASKWAIT) {
        resume(parent);
        push(NULL, NULL, PLACE(&op_taskwait, address));
        return;
    }
    const struct level *level = innermost();
    if (is_in_program(address))
        task->pointer = address;
    else if (thread.taskloop)
        task->pointer = thread.taskloop;
    else if (level && level->task == parent) // it splits a large taskloop
        task->pointer = parent->pointer;
    else
        task->pointer = find_caller(&op_task, CALLER);
}

static void on_task_schedule(union ompt_data *prior, enum ompt_task_status status,
                             union ompt_data *next)
{
    if (status == OMPT_TASKWAIT_COMPLETE) {
        const struct level *wait = pop_wait();
        if (wait)
            stretch_end(wait->stretch, &op_taskwait, wait->address);
        return;
    }
    bool finished =
        status == OMPT_TASK_COMPLETE || status == OMPT_TASK_CANCEL || status == OMPT_TASK_DETACH;
    if (!prior || !next || (!finished && status != OMPT_TASK_SWITCH && status != OMPT_TASK_YIELD))
        return;
    resume(prior);
    const struct level *level = innermost();
    if (level && level->task == prior && (finished || level->interrupted == next)) {
        thread.depth--;
        regions_team_leave(level->joined);
        stretch_end_task(level->stretch, prior->pointer, finished);
    } else if (!finished) {
        push(next, prior, NULL);
    } else if (thread.depth > thread.capacity) {
        thread.depth--;
    } else {
        stretch_end_task(stretch_begin(), prior->pointer, true);
    }
}

static void on_lock_asked(enum ompt_mutex kind, UNUSED unsigned hint, UNUSED unsigned method,
                          UNUSED uint64_t lock, const void *address)
{
    static const struct operation *const operations[] = {
        [OMPT_MUTEX_LOCK] = &op_set_lock,     [OMPT_MUTEX_NEST_LOCK] = &op_set_nest_lock,
        [OMPT_MUTEX_CRITICAL] = &op_critical, [OMPT_MUTEX_ATOMIC] = &op_atomic,
        [OMPT_MUTEX_ORDERED] = &op_ordered,
    };
    const struct operation *operation = kind < COUNT_OF(operations) ? operations[kind] : NULL;
    thread.lock_site = operation ? site_find(operation, PLACE(operation, address)) : NULL;
    thread.lock_asked = sites_now();
}

static void on_lock_taken(UNUSED int kind, uint64_t lock, UNUSED const void *address)
{
    uint64_t now = sites_now();
    IF_TRACED(lock_taken(thread.lock_site, lock));
    site_add(thread.lock_site, thread.lock_asked, now, 0, 0, 0);
    thread.lock_site = NULL;
}

static void on_lock_released(UNUSED int kind, uint64_t lock, UNUSED const void *address)
{
    lock_released(lock);
}

static void on_lock_nested(enum ompt_endpoint endpoint, uint64_t lock, const void *address)
{
    if (endpoint == OMPT_BEGIN)
        on_lock_taken(OMPT_MUTEX_NEST_LOCK, lock, address);
}

static int initialize(ompt_lookup *lookup, UNUSED int device, UNUSED union ompt_data *data)
{
    int (*set_callback)(enum ompt_callback, void *) = lookup("ompt_set_callback");
    set_callback(OMPT_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(OMPT_PARALLEL_END, on_parallel_end);
    set_callback(OMPT_IMPLICIT_TASK, on_implicit_task);
    set_callback(OMPT_WORK, on_work);
    set_callback(OMPT_SYNC_REGION_WAIT, on_wait);
    set_callback(OMPT_TASK_CREATE, on_task_create);
    set_callback(OMPT_TASK_SCHEDULE, on_task_schedule);
    set_callback(OMPT_MUTEX_ACQUIRE, on_lock_asked);
    set_callback(OMPT_MUTEX_ACQUIRED, on_lock_taken);
    set_callback(OMPT_NEST_LOCK, on_lock_nested);
    IF_TRACED(set_callback(OMPT_MUTEX_RELEASED, on_lock_released));
    return 1;
}

static void finalize(UNUSED union ompt_data *data)
{
    is_finalized = true;
}

// A hard pause ends the tool as an exit does, and the runtime never asks for one again. That
// matters only if the runtime then starts anew, which it begins by making a key for its threads.
static int create_key(pthread_key_t *key, void (*destroy)(void *))
{
    if (is_finalized)
        sites_warn("OpenMP was measured only up to omp_pause_hard, after which its runtime takes "
                   "no tool",
                   "pause with omp_pause_soft while measuring");
    is_finalized = false;
    return pthread_key_create(key, destroy);
}

// A runtime takes one tool, and the program's own goes first.
static struct ompt_tool *start_tool(unsigned version, const char *runtime_name)
{
    static struct ompt_tool tool = {initialize, finalize, {0}};
    __typeof__(start_tool) *other = dlsym(RTLD_DEFAULT, "ompt_start_tool");
    struct ompt_tool *own = other ? other(version, runtime_name) : NULL;
    dlerror();
    const char *listed = getenv("OMP_TOOL_LIBRARIES");
    if (!own && !(listed && *listed))
        return &tool;
    sites_warn("OpenMP was not measured, since the program uses another OMPT tool",
               own ? "link it without that tool" : "unset OMP_TOOL_LIBRARIES");
    return own;
}

bool adapter_attach(const struct library *library)
{
    const char *setting = getenv("OMP_TOOL");
    runtime = library->elf;
    is_finalized = false;
    binding_redirect(library, "pthread_key_create", create_key);
    if (setting && *setting && strcasecmp(setting, "enabled") != 0)
        sites_warn("OpenMP was not measured, since OMP_TOOL forbids it", "unset OMP_TOOL");
    else if (!binding_redirect(library, "ompt_start_tool", start_tool))
        sites_warn("OpenMP was not measured, since its runtime does not look for an OMPT tool",
                   "use LLVM's runtime, built with LIBOMP_OMPT_SUPPORT");
    return true;
}
