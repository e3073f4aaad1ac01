// The kernel copies memory without faulting, but takes about a microsecond for each call, and a
// stack of Python frames takes hundreds of reads. So memory is read in small blocks, which are kept
// until the sample ends. One sample needs much the same blocks as the one before, and all of those
// are fetched afresh in one call. That call is a write to ourselves, since the kernel pins each
// page on the remote side of a copy, and only reads through the pointers on the local side.
#include "runtime/agent/safe_reads.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "loader/own_memory.h"

enum {
    BLOCK_SIZE = SAFE_BLOCK_SIZE,
    LINE_BYTES = 64,
    MOST_CALLS = 512,   // a sample must be over well before the next is due
    MOST_BLOCKS = 1024, // as many as one call takes
    INDEX_BITS = 11,
    INDEX_SIZE = 1 << INDEX_BITS,
};

struct block_cache {
    bool is_taken;
    uint32_t count;
    uint32_t last;              // the block that was used last
    uint16_t index[INDEX_SIZE]; // a hash table of one more than the blocks' numbers
    bool is_used[MOST_BLOCKS];
    struct iovec sources[MOST_BLOCKS];
    _Alignas(LINE_BYTES) char blocks[MOST_BLOCKS][BLOCK_SIZE];
};

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

static struct block_cache *shared;

void safe_reads_prepare(void)
{
    long memory = own_memory_map(0, sizeof *shared, PROT_READ | PROT_WRITE, 0);
    if (!raw_failed(memory))
        __atomic_store_n(&shared, (struct block_cache *)memory, __ATOMIC_RELEASE);
}

void safe_reads_after_fork(void)
{
    if (shared) {
        shared->count = 0;
        shared->is_taken = false;
    }
}

static uint16_t *index_entry(struct block_cache *cache, const void *block)
{
    uint64_t at = (uint64_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - INDEX_BITS);
    while (cache->index[at] && cache->sources[cache->index[at] - 1].iov_base != block)
        at = (at + 1) % INDEX_SIZE;
    return &cache->index[at];
}

static void fetch_again(struct block_cache *cache, int32_t tid)
{
    size_t wanted = 0;
    for (size_t i = 0; i < cache->count; i++) {
        if (cache->is_used[i])
            cache->sources[wanted++] = cache->sources[i];
    }
    // The kernel would wait for each miss in turn. A prefetch overlaps them, and cannot fault.
    for (size_t i = 0; i < wanted; i++)
        for (size_t at = 0; at < BLOCK_SIZE; at += LINE_BYTES)
            __builtin_prefetch((char *)cache->sources[i].iov_base + at, 0, 2);
    // The copy stops at the first block that has been unmapped.
    struct iovec blocks = {cache->blocks, wanted * BLOCK_SIZE};
    long copied = raw_syscall(SYS_process_vm_writev, tid, cache->sources, wanted, &blocks, 1, 0);
    cache->count = (uint32_t)(MAX_OF(copied, 0) / BLOCK_SIZE);
    cache->last = 0;
    // This is volatile so as not to become a call of memset, which a sanitizer may have replaced.
    for (size_t i = 0; i < sizeof cache->index / sizeof(any_word); i++)
        ((volatile any_word *)cache->index)[i] = 0;
    for (uint32_t i = 0; i < cache->count; i++) {
        *index_entry(cache, cache->sources[i].iov_base) = (uint16_t)(i + 1);
        cache->is_used[i] = false;
    }
}

void safe_reads_begin(struct safe_reads *reads, int32_t tid)
{
    struct block_cache *cache = __atomic_load_n(&shared, __ATOMIC_ACQUIRE);
    bool is_ours = cache && !__atomic_exchange_n(&cache->is_taken, true, __ATOMIC_ACQUIRE);
    reads->cache = is_ours ? cache : NULL;
    reads->tid = tid;
    reads->calls_left = MOST_CALLS;
    reads->spare_address = 0;
    if (is_ours)
        fetch_again(cache, tid);
}

static bool fetch(struct safe_reads *reads, void *to, uint64_t address)
{
    struct iovec local = {to, BLOCK_SIZE}, remote = {(void *)address, BLOCK_SIZE};
    if (!reads->calls_left)
        return false;
    reads->calls_left--;
    return raw_syscall(SYS_process_vm_readv, reads->tid, &local, 1, &remote, 1, 0) == BLOCK_SIZE;
}

static const char *spare_block_at(struct safe_reads *reads, uint64_t address)
{
    if (reads->spare_address != address)
        reads->spare_address = fetch(reads, reads->spare, address) ? address : 0;
    return reads->spare_address ? reads->spare : NULL;
}

// NULL if it cannot be read.
static const char *block_at(struct safe_reads *reads, uint64_t address)
{
    struct block_cache *cache = reads->cache;
    if (!cache)
        return spare_block_at(reads, address);
    if (!cache->count || cache->sources[cache->last].iov_base != (void *)address) {
        uint16_t *entry = index_entry(cache, (void *)address);
        if (!*entry) {
            if (cache->count == MOST_BLOCKS)
                return spare_block_at(reads, address);
            if (!fetch(reads, cache->blocks[cache->count], address))
                return NULL;
            cache->sources[cache->count] = (struct iovec){(void *)address, BLOCK_SIZE};
            *entry = (uint16_t)++cache->count;
        }
        cache->last = *entry - 1U;
    }
    cache->is_used[cache->last] = true;
    return cache->blocks[cache->last];
}

static void copy_bytes(char *to, const volatile char *from, size_t size)
{
    size_t done = 0;
    for (; done + sizeof(any_word) <= size; done += sizeof(any_word))
        *(any_word *)(to + done) = *(const volatile any_word *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
}

bool safe_reads_copy(void *reads, void *to, uint64_t from, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t at = (from + done) % BLOCK_SIZE, step = MIN_OF(size - done, BLOCK_SIZE - at);
        const char *block = block_at(reads, from + done - at);
        if (!block)
            return false;
        copy_bytes((char *)to + done, block + at, step);
        done += step;
    }
    return true;
}

void safe_reads_end(const struct safe_reads *reads)
{
    if (reads->cache)
        __atomic_store_n(&reads->cache->is_taken, false, __ATOMIC_RELEASE);
}
