// The wrappers of OpenSHMEM 1.4. The standard fixes their signatures, so no header of a runtime's
// is needed.
#pragma once

#include "adapters/wrapper.h"
#include "runtime/sites/sites.h"

enum {
    NO_PEER = -1
};

struct job {
    int pe;
    int size;
    bool has_team_contexts; // whose PEs are not numbered as the job's
};

extern struct job job;

struct shmem_call {
    struct site_call site;
    bool entered;
    int peer;
    uint64_t sent;
    uint64_t received;
    const long *lock; // set only by calls of that class
    bool unlocks;
};

void shmem_call_leave(struct shmem_call *call);

#define UNPACK(...) __VA_ARGS__

// `effects` are statements that set the peer and the bytes of `call`.
#define MEASURED(class, result, name, parameters, arguments, group, effects)   \
    WRAPPER(result, name, parameters)                                          \
    {                                                                          \
        static const struct operation operation = {#name, SITE_CLASS_##class}; \
        __attribute__((cleanup(shmem_call_leave))) struct shmem_call call;     \
        call.peer = NO_PEER, call.sent = call.received = 0;                    \
        effects;                                                               \
        call.entered = site_enter(&call.site, &operation, CALLER, group);      \
        return real_##name arguments;                                          \
    }

#define PLAIN(class, result, name, parameters, arguments) \
    MEASURED(class, result, name, parameters, arguments, NULL, )

// Each list applies X(name, type).
#define SIGNED_TYPES(X) X(int, int) X(long, long) X(longlong, long long)
#define UNSIGNED_TYPES(X) X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long)
#define SIZED_TYPES(X) X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define REAL_TYPES(X) X(float, float) X(double, double)
#define INTEGER_TYPES(X) \
    SIGNED_TYPES(X) UNSIGNED_TYPES(X) SIZED_TYPES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
