#include "loader/own_memory.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "loader/loaded_elf.h"

enum {
    SMALLEST_PAGE = 4096,
    BLOCK_ENTRIES = 160,
    READ_WRITE = PROT_READ | PROT_WRITE,
};

// An entry is taken by setting `start`, and counts once it has an `end`.
struct entry {
    uint64_t start;
    uint64_t end;
    bool is_adopted;
};

struct block {
    struct block *older;
    size_t used; // entries, so that full blocks are skipped
    struct entry entries[BLOCK_ENTRIES];
};

struct own_memory_list {
    struct block *newest;
    struct block first;
};

static struct own_memory_list own;
static const struct own_memory_list *included;

_Static_assert(sizeof(struct block) <= SMALLEST_PAGE, "");

static struct block *newest_block(const struct own_memory_list *list)
{
    return __atomic_load_n(&list->newest, __ATOMIC_ACQUIRE) ?: (struct block *)&list->first;
}

// Under MCL_FUTURE the kernel locks every new mapping, and refuses one that is too large to lock.
// But a mapping that grows stays as it was, so this unlocks one page and lets it grow.
long own_memory_reserve(uint64_t hint, size_t size, int flags)
{
    long page = raw_syscall(SYS_mmap, hint, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
    if (raw_failed(page))
        return page;
    raw_syscall(SYS_munlock, page, 1);
    long grown =
        raw_syscall(SYS_mremap, page, 1, size, flags & MAP_FIXED_NOREPLACE ? 0 : MREMAP_MAYMOVE);
    if (raw_failed(grown))
        raw_syscall(SYS_munmap, page, 1);
    return grown;
}

static long map_unlisted(uint64_t hint, size_t size, int protection, int flags)
{
    long address = own_memory_reserve(hint, size, flags);
    if (raw_failed(address))
        return address;
    long result = raw_syscall(SYS_mprotect, address, size, protection);
    if (result < 0) {
        raw_syscall(SYS_munmap, address, size);
        return result;
    }
    return address;
}

static bool add_to_block(struct block *block, struct range range, bool is_adopted)
{
    for (size_t i = 0; block->used < BLOCK_ENTRIES && i < BLOCK_ENTRIES; i++) {
        struct entry *entry = &block->entries[i];
        uint64_t none = 0;
        if (entry->start || !__atomic_compare_exchange_n(&entry->start, &none, range.start, false,
                                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        __atomic_add_fetch(&block->used, 1, __ATOMIC_RELAXED);
        entry->is_adopted = is_adopted;
        __atomic_store_n(&entry->end, range.end, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}

// Memory that finds no room on the list passes for the program's.
static void add(struct range range, bool is_adopted)
{
    for (struct block *block = newest_block(&own); block; block = block->older) {
        if (add_to_block(block, range, is_adopted))
            return;
    }
    long page = map_unlisted(0, SMALLEST_PAGE, READ_WRITE, 0);
    if (raw_failed(page))
        return;
    struct block *block = (struct block *)page, *newest = own.newest;
    add_to_block(block, (struct range){(uint64_t)page, (uint64_t)page + SMALLEST_PAGE}, true);
    add_to_block(block, range, is_adopted);
    do
        block->older = newest ?: &own.first;
    while (!__atomic_compare_exchange_n(&own.newest, &newest, block, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED));
}

static void drop(struct block *block, struct entry *entry)
{
    entry->end = 0;
    __atomic_store_n(&entry->start, 0, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&block->used, 1, __ATOMIC_RELAXED);
}

long own_memory_map(uint64_t hint, size_t size, int protection, int flags)
{
    long address = map_unlisted(hint, size, protection, flags);
    if (!raw_failed(address))
        add((struct range){(uint64_t)address, (uint64_t)address + ALIGN_UP(size, SMALLEST_PAGE)},
            false);
    return address;
}

void own_memory_adopt(struct range range)
{
    range =
        (struct range){ALIGN_DOWN(range.start, SMALLEST_PAGE), ALIGN_UP(range.end, SMALLEST_PAGE)};
    raw_syscall(SYS_munlock, range.start, range.end - range.start);
    add(range, true);
}

void own_memory_adopt_self(void)
{
    struct loaded_elf self = loaded_elf_self();
    own_memory_adopt(loaded_elf_range(&self));
}

void own_memory_forget(const void *address)
{
    for (struct block *block = newest_block(&own); block; block = block->older) {
        for (size_t i = 0; block->used && i < BLOCK_ENTRIES; i++) {
            if (block->entries[i].start == (uint64_t)address) {
                drop(block, &block->entries[i]);
                return;
            }
        }
    }
}

void own_memory_unmap(const void *address, size_t size)
{
    own_memory_forget(address);
    raw_syscall(SYS_munmap, address, size);
}

void own_memory_unmap_all(void)
{
    for (struct block *block = newest_block(&own); block; block = block->older) {
        for (struct entry *entry = block->entries; entry < block->entries + BLOCK_ENTRIES;
             entry++) {
            if (!entry->end || entry->is_adopted)
                continue;
            raw_syscall(SYS_munmap, entry->start, entry->end - entry->start);
            drop(block, entry);
        }
    }
}

const struct own_memory_list *own_memory_list(void)
{
    return &own;
}

void own_memory_include(const struct own_memory_list *other)
{
    included = other;
}

static void find_lower(const struct own_memory_list *list, struct range range, struct range *lowest)
{
    for (const struct block *block = newest_block(list); block; block = block->older) {
        for (size_t i = 0; i < BLOCK_ENTRIES; i++) {
            const struct entry *entry = &block->entries[i];
            struct range part = {MAX_OF(entry->start, range.start), MIN_OF(entry->end, range.end)};
            if (part.start < part.end && part.start < lowest->start)
                *lowest = part;
        }
    }
}

struct range own_memory_first_in(struct range range)
{
    struct range lowest = {range.end, range.end};
    find_lower(&own, range, &lowest);
    if (included)
        find_lower(included, range, &lowest);
    return lowest;
}
