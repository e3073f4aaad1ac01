// libgomp copies a task's data and writes into it, so nothing can be carried there. Instead each
// task's function is replaced by a thunk of its own, and its data is left as it is.
#include "adapters/openmp/gomp.h"

enum {
    THUNK_COUNT = 512,
    TASKLOOP_NOGROUP = 1 << 11,
};

static outlined *functions[THUNK_COUNT];

__attribute__((noinline)) static void run_task(void *data, unsigned slot)
{
    struct stretch task = stretch_begin();
    struct region_team *joined = team_resume_work();
    gomp_run(functions[slot], data);
    regions_team_leave(joined);
    stretch_end_task(task, address_of(functions[slot]), true);
}

#define DEFINE_THUNK(slot)               \
    static void thunk_##slot(void *data) \
    {                                    \
        run_task(data, slot);            \
    }
#define NAME_THUNK(slot) thunk_##slot,

EACH_OF_512(DEFINE_THUNK)
static outlined *const thunks[THUNK_COUNT] = {EACH_OF_512(NAME_THUNK)};

static outlined *thunk_of(outlined *function)
{
    for (size_t probe = 0; probe < THUNK_COUNT; probe++) {
        size_t slot = ((uintptr_t)function / 16 + probe) % THUNK_COUNT;
        outlined *held = __atomic_load_n(&functions[slot], __ATOMIC_ACQUIRE);
        if (!held && __atomic_compare_exchange_n(&functions[slot], &held, function, false,
                                                 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            held = function;
        if (held == function)
            return thunks[slot];
    }
    static bool warned;
    if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
        sites_warn("only 512 task constructs were measured; the time of the others counts as "
                   "waiting where they ran",
                   "use LLVM's OpenMP runtime");
    return function;
}

WRAPPER(void, GOMP_task, (outlined * function, void *data, void *copy, MORE_PARAMETERS))
{
    real_GOMP_task(thunk_of(function), data, copy, MORE_ARGUMENTS);
}

// Its sixth argument has the flags.
#define TASKLOOP(name)                                                                  \
    WRAPPER(void, name, (outlined * function, void *data, void *copy, MORE_PARAMETERS)) \
    {                                                                                   \
        struct stretch wait = stretch_begin();                                          \
        real_##name(thunk_of(function), data, copy, MORE_ARGUMENTS);                    \
        if (!(f & TASKLOOP_NOGROUP))                                                    \
            stretch_end(wait, &op_taskgroup, address_of(function));                     \
    }

TASKLOOP(GOMP_taskloop)
TASKLOOP(GOMP_taskloop_ull)

#define WAIT(name, operation)                               \
    WRAPPER(void, name, (void *dependences))                \
    {                                                       \
        struct stretch wait = stretch_begin();              \
        real_##name(dependences);                           \
        stretch_end(wait, &operation, gomp_caller(CALLER)); \
    }

WAIT(GOMP_taskwait, op_taskwait)
WAIT(GOMP_taskwait_depend, op_taskwait)
WAIT(GOMP_taskgroup_end, op_taskgroup)
