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
    gomp_run(functions[slot], data);
    stretch_end_task(task, address_of(functions[slot]), true);
}

// Applies X to each slot's number, in octal.
#define EACH_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH_32(X, a, b, c, d) EACH_8(X, a) EACH_8(X, b) EACH_8(X, c) EACH_8(X, d)
#define EACH_64(X, n) EACH_32(X, n##0, n##1, n##2, n##3) EACH_32(X, n##4, n##5, n##6, n##7)
#define EACH_256(X, a, b, c, d) EACH_64(X, a) EACH_64(X, b) EACH_64(X, c) EACH_64(X, d)
#define EACH_SLOT(X) EACH_256(X, 00, 01, 02, 03) EACH_256(X, 04, 05, 06, 07)

#define DEFINE_THUNK(slot)               \
    static void thunk_##slot(void *data) \
    {                                    \
        run_task(data, slot);            \
    }
#define NAME_THUNK(slot) thunk_##slot,

EACH_SLOT(DEFINE_THUNK)
static outlined *const thunks[THUNK_COUNT] = {EACH_SLOT(NAME_THUNK)};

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
