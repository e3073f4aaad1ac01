// gcc's libgomp has no tool interface, so the functions that gcc calls are wrapped.
#include "adapters/openmp/gomp.h"

#include "base/macros.h"

static int (*max_threads)(void);
static THREAD_LOCAL outlined *running;

__attribute__((noinline, section("body_caller"))) void gomp_run(outlined *function, void *data)
{
    outlined *outer = running;
    running = function;
    function(data);
    running = outer;
}

const void *gomp_caller(const void *return_address)
{
    extern const char __start_body_caller[] __attribute__((visibility("hidden")));
    extern const char __stop_body_caller[] __attribute__((visibility("hidden")));
    uintptr_t at = (uintptr_t)return_address;
    bool jumped = at >= (uintptr_t)__start_body_caller && at < (uintptr_t)__stop_body_caller;
    return jumped ? address_of(running) : return_address;
}

// Parallel regions -------------------------------------------------------------------------------

static struct team *prepare(outlined *function, void *data, unsigned threads,
                            const struct operation *loop)
{
    // Another thread may get here while the adapter is being attached.
    if (!max_threads)
        return NULL;
    struct team *team = team_begin(address_of(function), threads ?: (unsigned)max_threads());
    if (team) {
        team->function = function;
        team->data = data;
        team->loop = loop;
    }
    return team;
}

static void join(struct team *team)
{
    team_join(team);
    if (team->loop)
        loop_begin(site_find_address(team->loop, team->address));
}

static void take_part(void *state)
{
    struct team *team = state;
    join(team);
    gomp_run(team->function, team->data);
    team_arrive();
}

#define PARALLEL(name, loop, has_reductions)                                                  \
    WRAPPER(long, name, (outlined * function, void *data, unsigned threads, MORE_PARAMETERS)) \
    {                                                                                         \
        struct team *team = prepare(function, data, threads, loop);                           \
        if (!team)                                                                            \
            return real_##name(function, data, threads, MORE_ARGUMENTS);                      \
        if (has_reductions)                                                                   \
            team->reductions = *(void **)data;                                                \
        long result = real_##name(take_part, team, threads, MORE_ARGUMENTS);                  \
        team_end(team);                                                                       \
        return result;                                                                        \
    }

PARALLEL(GOMP_parallel, NULL, false)
PARALLEL(GOMP_parallel_reductions, NULL, true)
PARALLEL(GOMP_parallel_sections, &op_sections, false)
PARALLEL(GOMP_parallel_loop_static, &op_for, false)

// Before gcc 4.9, the master calls the body itself, between a start and GOMP_parallel_end.
#define PARALLEL_START(name, loop)                                                            \
    WRAPPER(void, name, (outlined * function, void *data, unsigned threads, MORE_PARAMETERS)) \
    {                                                                                         \
        struct team *team = prepare(function, data, threads, loop);                           \
        if (team)                                                                             \
            join(team);                                                                       \
        else                                                                                  \
            team_join(NULL);                                                                  \
        real_##name(team ? take_part : function, team ?: data, threads, MORE_ARGUMENTS);      \
    }

PARALLEL_START(GOMP_parallel_start, NULL)
PARALLEL_START(GOMP_parallel_sections_start, &op_sections)
PARALLEL_START(GOMP_parallel_loop_dynamic_start, &op_for)
PARALLEL_START(GOMP_parallel_loop_guided_start, &op_for)
PARALLEL_START(GOMP_parallel_loop_runtime_start, &op_for)
PARALLEL_START(GOMP_parallel_loop_static_start, &op_for)

WRAPPER(void, GOMP_parallel_end, (void))
{
    struct team *team = team_current();
    team_arrive();
    real_GOMP_parallel_end();
    team_end(team);
}

// Worksharing. A static loop that is not ordered makes no calls, and so is not seen. -------------

#define WORKSHARE(name, operation)                                 \
    WRAPPER(long, name, (long a, long b, long c, MORE_PARAMETERS)) \
    {                                                              \
        loop_begin(site_find(&operation, CALLER));                 \
        return real_##name(a, b, c, MORE_ARGUMENTS);               \
    }
#define LOOP(kind) WORKSHARE(GOMP_loop_##kind, op_for) WORKSHARE(GOMP_loop_ull_##kind, op_for)
#define ORDERED_LOOPS(kind) LOOP(ordered_##kind) LOOP(doacross_##kind)
#define COMBINABLE_LOOP(schedule) \
    LOOP(schedule##_start) PARALLEL(GOMP_parallel_loop_##schedule, &op_for, false)

WORKSHARE(GOMP_sections_start, op_sections)
WORKSHARE(GOMP_sections2_start, op_sections)
LOOP(start)
LOOP(static_start)
COMBINABLE_LOOP(dynamic)
COMBINABLE_LOOP(guided)
COMBINABLE_LOOP(runtime)
COMBINABLE_LOOP(nonmonotonic_dynamic)
COMBINABLE_LOOP(nonmonotonic_guided)
COMBINABLE_LOOP(nonmonotonic_runtime)
COMBINABLE_LOOP(maybe_nonmonotonic_runtime)
ORDERED_LOOPS(start)
ORDERED_LOOPS(static_start)
ORDERED_LOOPS(dynamic_start)
ORDERED_LOOPS(guided_start)
ORDERED_LOOPS(runtime_start)

#define WORKSHARE_END(name)                        \
    WRAPPER(void, name##_nowait, (void))           \
    {                                              \
        loop_end();                                \
        real_##name##_nowait();                    \
    }                                              \
    BARRIER(name, op_implicit_barrier, loop_end()) \
    BARRIER(name##_cancel, op_implicit_barrier, loop_end())

#define BARRIER(name, operation, first)                          \
    WRAPPER(long, name, (void))                                  \
    {                                                            \
        first;                                                   \
        struct stretch wait = stretch_begin();                   \
        long result = real_##name();                             \
        stretch_end_wait(wait, &operation, gomp_caller(CALLER)); \
        return result;                                           \
    }

WORKSHARE_END(GOMP_loop_end)
WORKSHARE_END(GOMP_sections_end)
BARRIER(GOMP_barrier, op_barrier, )
BARRIER(GOMP_barrier_cancel, op_barrier, )

// The thread that runs the block does not wait here, but in GOMP_single_copy_end.
WRAPPER(void *, GOMP_single_copy_start, (void))
{
    struct stretch wait = stretch_begin();
    void *copied = real_GOMP_single_copy_start();
    if (copied)
        stretch_end(wait, &op_implicit_barrier, CALLER);
    return copied;
}

// Locks ------------------------------------------------------------------------------------------

// X(the function that takes it, that releases it, operation, what tells the lock)
#define LOCKS(X)                                                           \
    X(GOMP_critical_start, GOMP_critical_end, op_critical, &op_critical)   \
    X(GOMP_critical_name_start, GOMP_critical_name_end, op_critical, lock) \
    X(GOMP_atomic_start, GOMP_atomic_end, op_atomic, &op_atomic)           \
    X(GOMP_ordered_start, GOMP_ordered_end, op_ordered, team_current())    \
    X(omp_set_lock, omp_unset_lock, op_set_lock, lock)                     \
    X(omp_set_lock_, omp_unset_lock_, op_set_lock, lock)                   \
    X(omp_set_nest_lock, omp_unset_nest_lock, op_set_nest_lock, lock)      \
    X(omp_set_nest_lock_, omp_unset_nest_lock_, op_set_nest_lock, lock)

#define LOCK(name, release, operation, identity)                                 \
    WRAPPER(void, name, (void *lock))                                            \
    {                                                                            \
        struct site_call call;                                                   \
        bool entered = site_enter(&call, &operation, gomp_caller(CALLER), NULL); \
        real_##name(lock);                                                       \
        if (!entered)                                                            \
            return;                                                              \
        IF_TRACED(lock_taken(call.site, (uint64_t)(identity)));                  \
        site_leave(&call);                                                       \
    }                                                                            \
    static void (*real_##release)(void *);                                       \
    static void release(void *lock)                                              \
    {                                                                            \
        lock_released((uint64_t)(identity));                                     \
        real_##release(lock);                                                    \
    }

LOCKS(LOCK)

// Only a traced run pays for these.
#define RELEASE(name, release, ...) {#release, (void *)release, (void **)&real_##release},
static const struct binding releases[] = {LOCKS(RELEASE)};

bool adapter_attach(const struct library *library)
{
    if (wrappers_install(library)) {
        IF_TRACED(binding_wrap(library, releases, COUNT_OF(releases)));
        max_threads = binding_find(library, "omp_get_max_threads");
        return true;
    }
#ifdef LAST_COPY
    sites_warn("OpenMP was measured in only three of the program's copies of libgomp",
               "link its libraries with one libgomp");
#endif
    return false;
}
