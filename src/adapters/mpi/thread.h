// What each thread keeps for itself, so that most calls take no lock and ask MPI nothing.
#pragma once

#include "adapters/mpi/communicators.h"

enum {
    CACHE_BITS = 4
};

struct cache_key {
    uint64_t handle;
    uint64_t epoch;
};

struct mpi_thread {
    struct cached_type {
        struct cache_key key;
        MPI_Count size;
    } types[1 << CACHE_BITS];
    struct cached_communicator {
        struct cache_key key;
        enum scope_kind kind;
        struct communicator comm;
    } communicators[1 << CACHE_BITS];
    void *scratch;
    size_t scratch_size;
};

extern THREAD_LOCAL struct mpi_thread *mpi_own_thread;
extern uint64_t cache_epoch;

// Zeroed memory that is never given back, or NULL.
void *mpi_allocate(size_t size);

// NULL if there is no memory.
static inline struct mpi_thread *mpi_thread(void)
{
    if (__builtin_expect(!mpi_own_thread, false))
        mpi_own_thread = mpi_allocate(sizeof *mpi_own_thread);
    return mpi_own_thread;
}

// Room that lasts until the thread asks again, or NULL.
static inline void *mpi_scratch(size_t size)
{
    struct mpi_thread *thread = mpi_thread();
    if (!thread)
        return NULL;
    if (size > thread->scratch_size) {
        thread->scratch = mpi_allocate(2 * size);
        thread->scratch_size = thread->scratch ? 2 * size : 0;
    }
    return thread->scratch;
}

static inline uint64_t handle_hash(uint64_t handle)
{
    return handle * UINT64_C(0x9e3779b97f4a7c15);
}

static inline size_t cache_place(uint64_t handle)
{
    return handle_hash(handle) >> (64 - CACHE_BITS);
}

static inline struct cache_key cache_key(uint64_t handle)
{
    return (struct cache_key){handle, __atomic_load_n(&cache_epoch, __ATOMIC_ACQUIRE)};
}

static inline bool cache_holds(const struct cache_key *key, uint64_t handle)
{
    return key->handle == handle && key->epoch == cache_key(handle).epoch;
}

// For every thread. Call it before a handle is freed, since MPI will use it again.
static inline void caches_clear(void)
{
    __atomic_add_fetch(&cache_epoch, 1, __ATOMIC_RELEASE);
}
