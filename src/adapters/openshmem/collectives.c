// Barriers and collectives, on all PEs or on an active set.
#include "adapters/openshmem/openshmem.h"
#include "base/macros.h"

// NULL for all PEs. A set that makes no sense is left for the runtime to refuse.
static const struct ledger_group *active_set(int start, int log_stride, int size)
{
    if (size == job.size || size <= 0 || log_stride < 0 || log_stride > 30)
        return NULL;
    // Finding a group takes a lock, and programs take turns among a few, such as row and column.
    static THREAD_LOCAL const struct ledger_group *recent[8];
    static THREAD_LOCAL unsigned oldest;
    struct rank_range set = {start, 1 << log_stride, size, 0};
    for (size_t i = 0; i < COUNT_OF(recent) && recent[i]; i++) {
        const struct rank_range *known = recent[i]->ranges;
        if (known->first == start && known->stride == set.stride && known->count == size)
            return recent[i];
    }
    return recent[oldest++ % COUNT_OF(recent)] = sites_group(&set, 1);
}

static bool is_root(int root, int start, int log_stride)
{
    return job.pe == start + (int64_t)((uint64_t)root << (log_stride & 31));
}

#define SET_PARAMETERS int start, int log_stride, int size
#define SET_ARGUMENTS start, log_stride, size
#define ON_SET(class, name, parameters, arguments, out, in)                       \
    MEASURED(class, void, name, parameters, arguments, active_set(SET_ARGUMENTS), \
             (call.sent = (out), call.received = (in)))

PLAIN(BARRIER, void, shmem_barrier_all, (void), ())
PLAIN(BARRIER, void, shmem_sync_all, (void), ())
ON_SET(BARRIER, shmem_barrier, (SET_PARAMETERS, long *sync), (SET_ARGUMENTS, sync), 0, 0)
ON_SET(BARRIER, shmem_sync, (SET_PARAMETERS, long *sync), (SET_ARGUMENTS, sync), 0, 0)

#define MOVE(name, parameters, arguments, out, in)                                      \
    ON_SET(COLLECTIVE, name,                                                            \
           (void *to, const void *from, UNPACK parameters, SET_PARAMETERS, long *sync), \
           (to, from, UNPACK arguments, SET_ARGUMENTS, sync), count *(out), count *(in))

// In a collect, no PE knows what the others give. Each counts the copies of its own part as
// received, so that the sum over PEs is right.
#define MOVES(bits, bytes)                                                                        \
    MOVE(shmem_broadcast##bits, (size_t count, int root), (count, root),                          \
         is_root(root, start, log_stride) ? bytes : 0,                                            \
         is_root(root, start, log_stride) ? 0 : bytes)                                            \
    MOVE(shmem_collect##bits, (size_t count), (count), bytes, (size_t)size *bytes)                \
    MOVE(shmem_fcollect##bits, (size_t count), (count), bytes, (size_t)size *bytes)               \
    MOVE(shmem_alltoall##bits, (size_t count), (count), (size_t)size *bytes, (size_t)size *bytes) \
    MOVE(shmem_alltoalls##bits, (ptrdiff_t to_step, ptrdiff_t from_step, size_t count),           \
         (to_step, from_step, count), (size_t)size *bytes, (size_t)size *bytes)

MOVES(32, 4)
MOVES(64, 8)

#define REDUCTION(name, type)                                                               \
    ON_SET(COLLECTIVE, shmem_##name##_to_all,                                               \
           (void *to, const void *from, int count, SET_PARAMETERS, void *work, long *sync), \
           (to, from, count, SET_ARGUMENTS, work, sync), count * sizeof(type),              \
           count * sizeof(type))
#define OF_NUMBERS(name, type) REDUCTION(name##_sum, type) REDUCTION(name##_prod, type)
#define OF_REALS(name, type) \
    OF_NUMBERS(name, type) REDUCTION(name##_min, type) REDUCTION(name##_max, type)
#define OF_INTEGERS(name, type) \
    OF_REALS(name, type)        \
    REDUCTION(name##_and, type) REDUCTION(name##_or, type) REDUCTION(name##_xor, type)

SIGNED_TYPES(OF_INTEGERS)
OF_INTEGERS(short, short)
REAL_TYPES(OF_REALS)
OF_REALS(longdouble, long double)
OF_NUMBERS(complexf, float _Complex)
OF_NUMBERS(complexd, double _Complex)
