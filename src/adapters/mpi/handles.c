#include "adapters/mpi/handles.h"

#include "adapters/mpi/thread.h"
#include "base/raw_syscall.h"

enum {
    FIRST_CAPACITY = 8,
    SPINS_BEFORE_YIELD = 256,
};

void mpi_lock(bool *locked)
{
    for (unsigned spins = 0; !mpi.serial && __atomic_test_and_set(locked, __ATOMIC_ACQUIRE);
         spins++) {
        if (spins >= SPINS_BEFORE_YIELD)
            raw_syscall(SYS_sched_yield);
    }
}

struct handle_shard *shard_lock(struct handle_table *table, uint64_t handle)
{
    struct handle_shard *shard = &table->shards[handle_hash(handle) >> (64 - SHARD_BITS)];
    mpi_lock(&shard->locked);
    return shard;
}

void shard_unlock(struct handle_shard *shard)
{
    mpi_unlock(&shard->locked);
}

static struct handle_entry **bucket_of(const struct handle_shard *shard, uint64_t handle)
{
    return &shard->buckets[handle_hash(handle) >> 32 & (shard->capacity - 1)];
}

static void link_entry(struct handle_shard *shard, struct handle_entry *entry)
{
    struct handle_entry **bucket = bucket_of(shard, entry->handle);
    entry->next = *bucket;
    *bucket = entry;
}

struct handle_entry *shard_find(const struct handle_shard *shard, uint64_t handle,
                                const void *claim)
{
    struct handle_entry *entry = shard->count ? *bucket_of(shard, handle) : NULL;
    while (entry && (entry->handle != handle || entry->claim != claim))
        entry = entry->next;
    return entry;
}

static bool grow(struct handle_shard *shard)
{
    struct handle_entry **old = shard->buckets;
    uint32_t old_capacity = shard->capacity;
    uint32_t capacity = old_capacity ? 2 * old_capacity : FIRST_CAPACITY;
    struct handle_entry **buckets = mpi_allocate(capacity * sizeof(struct handle_entry *));
    if (!buckets)
        return false;
    shard->buckets = buckets;
    shard->capacity = capacity;
    for (uint32_t i = 0; i < old_capacity; i++) {
        for (struct handle_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(shard, entry);
        }
    }
    return true;
}

struct handle_entry *shard_add(struct handle_shard *shard, uint64_t handle, size_t size)
{
    struct handle_entry *entry = shard_find(shard, handle, NULL);
    if (entry || (shard->count == shard->capacity && !grow(shard)))
        return entry;
    entry = shard->spare ?: mpi_allocate(size);
    if (!entry)
        return NULL;
    shard->spare = entry->next;
    *entry = (struct handle_entry){.handle = handle};
    link_entry(shard, entry);
    shard->count++;
    return entry;
}

void shard_remove(struct handle_shard *shard, struct handle_entry *entry)
{
    struct handle_entry **link = bucket_of(shard, entry->handle);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    entry->next = shard->spare;
    shard->spare = entry;
    shard->count--;
}
