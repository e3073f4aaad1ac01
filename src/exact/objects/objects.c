#include "exact/objects/objects.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/objects/allocations.h"
#include "exact/objects/images.h"
#include "exact/objects/sites.h"
#include "exact/simulation/setup.h"

static struct block_list mapped_blocks;
static struct range first_stack;

static struct sighted_object object_of(enum data_kind kind, uint16_t site, uint32_t weight)
{
    return (struct sighted_object){(union ledger_name){.owner = site, .kind = kind}.whole, weight};
}

// An allocator's blocks may lie in any of the others.
struct sighted_object objects_at(uint64_t address)
{
    struct block block;
    union ledger_name variable;
    enum block_search search = blocks_find(&heap_blocks, address, &block);
    if (search != BLOCK_ABSENT)
        return object_of(DATA_HEAP, block.site, search == BLOCK_FOUND ? block.weight : 0);
    if (images_name_variable(address, &variable))
        return (struct sighted_object){variable.whole, 1};
    search = blocks_find(&mapped_blocks, address, &block);
    if (search != BLOCK_ABSENT)
        return object_of(block.site ? DATA_MAPPING : DATA_STACK, block.site,
                         search == BLOCK_FOUND ? block.weight : 0);
    // In a trace, the thread's own memory stands in for its thread-local data.
    if (range_holds(thread_memory(thread_self()), address))
        return object_of(DATA_THREAD_LOCAL, 0, 1);
    return object_of(range_holds(first_stack, address) ? DATA_STACK : DATA_UNKNOWN, 0, 1);
}

void objects_begin_thread(struct thread *thread)
{
    const uint64_t deepest = UINT64_C(1) << 36, above = 1 << 20;
    thread->context.awaited_slot = 0;
    if (!simulation.mode || first_stack.end || thread->tid != thread->group->pid)
        return;
    struct rlimit limit = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    uint64_t top = thread->context.registers.of[STACK_POINTER];
    first_stack = (struct range){top - MIN_OF(MIN_OF(limit.rlim_cur, deepest), top), top + above};
}

// What the loader maps is in an image, and an allocator's own memory belongs to no one caller.
static void add_mapping(struct thread *thread, struct range range, uint64_t flags)
{
    if ((flags & MAP_DENYWRITE) || allocations_is_inside(thread))
        return;
    uint16_t site = sites_find(unwind_from_syscall(&thread->context.registers, thread->pc),
                               range.end - range.start, 1);
    if (site && (!sites[site].is_in_allocator || (flags & MAP_STACK)) &&
        blocks_prepare(&mapped_blocks))
        blocks_add(&mapped_blocks, (struct block){range, 1, 1, flags & MAP_STACK ? 0 : site});
}

static struct range pages(uint64_t start, uint64_t size)
{
    return (struct range){start, start + ALIGN_UP(size, PAGE)};
}

static void move_mapping(const uint64_t *arguments, uint64_t result)
{
    struct block block;
    bool was_followed = blocks_find(&mapped_blocks, arguments[0], &block) == BLOCK_FOUND;
    blocks_cut(&mapped_blocks, pages(arguments[0], arguments[1]));
    block.range = pages(result, arguments[2]);
    if (was_followed)
        blocks_add(&mapped_blocks, block);
}

long objects_follow(struct thread *thread, const struct syscall *call, long result)
{
    const uint64_t *arguments = call->arguments;
    if (!simulation.mode || raw_failed(result) ||
        (call->number != SYS_mmap && call->number != SYS_munmap && call->number != SYS_mremap))
        return result;
    process_lock();
    if (call->number == SYS_mremap) {
        move_mapping(arguments, (uint64_t)result);
    } else if (call->number == SYS_munmap) {
        blocks_cut(&mapped_blocks, pages(arguments[0], arguments[1]));
    } else {
        blocks_cut(&mapped_blocks, pages((uint64_t)result, arguments[1]));
        add_mapping(thread, pages((uint64_t)result, arguments[1]), arguments[3]);
    }
    process_unlock();
    return result;
}
