#include "runtime/agent/batches.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "ledger/sample_ring.h"
#include "loader/memory_limits.h"
#include "loader/own_memory.h"
#include "runtime/agent/agent.h"

enum {
    // The program's handlers that ask for an alternate stack and have none run on this one too.
    STACK_SIZE = 256 << 10,
    SHRUNK_STACK_SIZE = 32 << 10,
    GROWTH_DIVISOR = 4,
    // Stacks cannot all be given back, so under a limit only the first threads get one.
    SHARE_OF_LIMIT = 16,
};

struct batch {
    struct batch *older;
    uint32_t capacity;
    uint32_t used;
    char *stacks; // above one guard page; or NULL
    char *rings;  // NULL until one is needed
    uint64_t rings_offset;
    _Alignas(16) char items[];
};

static struct batch *newest;
static uint64_t place_count;
static bool gave_way;

static char *map_stacks(uint32_t count)
{
    uint64_t guard = agent.ledger.page_size, size = guard + (uint64_t)count * STACK_SIZE;
    uint64_t total = (place_count + count) * (STACK_SIZE + SAMPLE_AREA_SIZE);
    if (gave_way || (place_count && total > memory_limits_bytes() / SHARE_OF_LIMIT))
        return NULL;
    long area = own_memory_map(0, size, PROT_READ | PROT_WRITE, MAP_STACK | MAP_NORESERVE);
    if (raw_failed(area))
        return NULL;
    raw_syscall(SYS_madvise, area, size, MADV_NOHUGEPAGE);
    raw_syscall(SYS_mprotect, area, guard, PROT_NONE);
    return (char *)area + guard;
}

static bool add_batch(size_t item_size)
{
    uint32_t count = (uint32_t)(place_count / GROWTH_DIVISOR + 1);
    long memory = own_memory_map(0, sizeof *newest + count * item_size, PROT_READ | PROT_WRITE,
                                 MAP_NORESERVE);
    if (raw_failed(memory))
        return false;
    struct batch *batch = (struct batch *)memory;
    *batch = (struct batch){.older = newest, .capacity = count, .stacks = map_stacks(count)};
    newest = batch;
    place_count += count;
    return true;
}

void *batches_allocate(size_t size, struct batch_place *place)
{
    if ((!newest || newest->used == newest->capacity) && !add_batch(size))
        return NULL;
    *place = (struct batch_place){newest, newest->used++};
    return newest->items + place->index * size;
}

stack_t batches_signal_stack(struct batch_place place)
{
    char *stacks = place.batch->stacks;
    if (gave_way || !stacks)
        return (stack_t){0};
    return (stack_t){.ss_sp = stacks + (size_t)place.index * STACK_SIZE, .ss_size = STACK_SIZE};
}

static size_t rings_size(const struct batch *batch)
{
    return (size_t)batch->capacity * SAMPLE_AREA_SIZE;
}

struct sample_ring *batches_create_ring(struct batch_place place, struct ledger_slot *slot)
{
    struct batch *batch = place.batch;
    if (gave_way || !batch->stacks)
        return NULL;
    if (!batch->rings)
        batch->rings =
            ledger_map_area(&agent.ledger, NULL, rings_size(batch), &batch->rings_offset);
    size_t start = (size_t)place.index * SAMPLE_AREA_SIZE;
    return batch->rings ? sample_ring_init(&agent.ledger, slot, batch->rings + start,
                                           batch->rings_offset + start)
                        : NULL;
}

void batches_unmap_rings(void)
{
    for (struct batch *batch = newest; batch; batch = batch->older) {
        if (batch->rings)
            raw_syscall(SYS_munmap, batch->rings, rings_size(batch));
        batch->rings = NULL;
    }
}

// Each stack that has been given out keeps its top, above a guard page of its own.
static void shrink(const struct batch *batch)
{
    uint64_t page = agent.ledger.page_size, here = (uint64_t)__builtin_frame_address(0);
    struct range all = {(uint64_t)batch->stacks,
                        (uint64_t)batch->stacks + (uint64_t)batch->capacity * STACK_SIZE};
    uint64_t start = all.start - page;
    own_memory_forget((void *)start);
    for (uint32_t i = 0; i < batch->used; i++) {
        uint64_t end = all.start + (i + UINT64_C(1)) * STACK_SIZE;
        uint64_t guard = end - MAX_OF(page, SHRUNK_STACK_SIZE) - page;
        if (!range_holds((struct range){start, end}, here) &&
            raw_syscall(SYS_munmap, start, guard - start) == 0) {
            raw_syscall(SYS_mprotect, guard, page, PROT_NONE);
            start = guard;
        }
        own_memory_adopt((struct range){start, end});
        start = end;
    }
    if (start < all.end)
        raw_syscall(SYS_munmap, start, all.end - start);
}

void batches_give_way(bool shrink_stacks)
{
    gave_way = true;
    batches_unmap_rings();
    for (struct batch *batch = newest; shrink_stacks && batch; batch = batch->older) {
        if (batch->stacks)
            shrink(batch);
    }
}
