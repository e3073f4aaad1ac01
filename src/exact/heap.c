#include "exact/heap.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/native.h"
#include "exact/process.h"

enum {
    SMALL_CHUNK = 128 << 10,
    HUGE_PAGE = 2 << 20,
    // A small program that keeps dropping code stays below this between two flushes, and so never
    // grows by a whole huge page.
    SMALL_HEAP = 3 << 20,
};

// At the start of its memory.
struct heap_chunk {
    struct heap_chunk *next;
    size_t size;
    size_t used; // with this head; kept up to date only when the chunk is left
    bool is_resident;
};

struct heap lasting_heap, cache_heap;

static struct heap_chunk *map_chunk(struct heap *heap, size_t needed)
{
    // The cache's heap fills quickly, and so gains from huge pages, or from getting small ones
    // ahead.
    static size_t eager_bytes;
    bool is_eager = heap == &cache_heap;
    bool is_huge = is_eager && eager_bytes >= SMALL_HEAP;
    size_t size = ALIGN_UP(needed, SMALL_CHUNK);
    long address = process_map_early(size, PAGE);
    if (raw_failed(address)) {
        size = is_huge ? ALIGN_UP(needed, HUGE_PAGE) : size;
        address = process_map(size, 0);
        if (raw_failed(address))
            native_give_up(LEDGER_NOTE_NO_MEMORY);
    }
    if (is_huge)
        raw_syscall(SYS_madvise, address, size, MADV_HUGEPAGE);
    else if (is_eager)
        process_populate((void *)address, size);
    eager_bytes += is_eager ? size : 0;
    struct heap_chunk *chunk = (struct heap_chunk *)address;
    chunk->size = size;
    return chunk;
}

// The smallest that is large enough, so that a heap which has shrunk keeps to small pages.
static struct heap_chunk *take_spare(struct heap *heap, size_t needed)
{
    struct heap_chunk **best = NULL;
    for (struct heap_chunk **link = &heap->spare; *link; link = &(*link)->next) {
        if ((*link)->size >= needed && (!best || (*link)->size < (*best)->size))
            best = link;
    }
    struct heap_chunk *chunk = best ? *best : NULL;
    if (chunk)
        *best = chunk->next;
    return chunk;
}

void *heap_allocate(struct heap *heap, size_t size)
{
    size = ALIGN_UP(size, sizeof(uint64_t));
    if (size > heap->left) {
        size_t needed = sizeof(struct heap_chunk) + size;
        struct heap_chunk *chunk = take_spare(heap, needed) ?: map_chunk(heap, needed);
        chunk->is_resident = true;
        chunk->used = needed;
        // A large array leaves less of its chunk than the present one has.
        if (chunk->size - needed < heap->left) {
            chunk->next = heap->used->next;
            heap->used->next = chunk;
            return chunk + 1;
        }
        if (heap->used)
            heap->used->used = heap->used->size - heap->left;
        chunk->next = heap->used;
        heap->used = chunk;
        heap->next = (char *)(chunk + 1);
        heap->left = chunk->size - sizeof *chunk;
    }
    void *result = heap->next;
    heap->next += size;
    heap->left -= size;
    __builtin_prefetch(heap->next + 4 * CACHE_LINE, true);
    __builtin_prefetch(heap->next + 5 * CACHE_LINE, true);
    return result;
}

void *heap_grow(struct heap *heap, void *items, size_t count, size_t item_size)
{
    enum {
        FIRST_CAPACITY = 64
    };
    if (items && (count < FIRST_CAPACITY || (count & (count - 1))))
        return items;
    void *larger = heap_allocate(heap, MAX_OF(2 * count, FIRST_CAPACITY) * item_size);
    return items ? memcpy(larger, items, count * item_size) : larger;
}

void heap_empty(struct heap *heap)
{
    for (struct heap_chunk *chunk = heap->spare; chunk; chunk = chunk->next) {
        if (chunk->is_resident)
            raw_syscall(SYS_madvise, (char *)chunk + PAGE, chunk->size - PAGE, MADV_DONTNEED);
        chunk->is_resident = false;
    }
    if (heap->used)
        heap->used->used = heap->used->size - heap->left;
    while (heap->used) {
        struct heap_chunk *chunk = heap->used;
        memset(chunk + 1, 0, chunk->used - sizeof *chunk);
        heap->used = chunk->next;
        chunk->next = heap->spare;
        heap->spare = chunk;
    }
    heap->left = 0;
}
