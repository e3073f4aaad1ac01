// What the adapter knows about MPI's objects, by handle. Any thread may use or free an object, so
// the table is shared; it is cut into shards, which are locked only under MPI_THREAD_MULTIPLE.
#pragma once

#include <stddef.h>

#include "adapters/mpi/library.h"

// The first member of each kind of entry.
struct handle_entry {
    struct handle_entry *next;
    uint64_t handle;
    const void *claim; // the call that is completing it, or NULL
};

struct handle_shard {
    _Alignas(64) bool locked;
    uint32_t capacity;
    uint32_t count;
    struct handle_entry **buckets;
    struct handle_entry *spare;
};

enum {
    SHARD_BITS = 4
};

// Zeros are an empty one.
struct handle_table {
    struct handle_shard shards[1 << SHARD_BITS];
};

// It does nothing in a serial program.
void mpi_lock(bool *locked);

static inline void mpi_unlock(bool *locked)
{
    __atomic_clear(locked, __ATOMIC_RELEASE);
}

struct handle_shard *shard_lock(struct handle_table *table, uint64_t handle);
void shard_unlock(struct handle_shard *shard);

struct handle_entry *shard_find(const struct handle_shard *shard, uint64_t handle,
                                const void *claim);
// The handle's entry that has no claim, or NULL if there is no memory. What follows its head is
// zeros, or as the entry's last user left it.
struct handle_entry *shard_add(struct handle_shard *shard, uint64_t handle, size_t size);
void shard_remove(struct handle_shard *shard, struct handle_entry *entry);
