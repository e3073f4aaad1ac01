#include "exact/code/arena.h"

#include <sys/mman.h>
#include <sys/personality.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/fragments.h"
#include "exact/native.h"
#include "loader/own_memory.h"

enum {
    ARENA_SIZE = 2 << 20,
    REACH = 1 << 30, // leaves as much again for the distance from code to its data
    CONSTANT_BLOCK = 256,
};

static struct arena *arenas;
static bool any_filled;

static bool is_near(uint64_t start, uint64_t address)
{
    return start - address + REACH < 2 * (uint64_t)REACH;
}

// Without a hint, the kernel chooses. A kernel before 4.17 takes any address as a mere hint.
static uint64_t try_map(uint64_t hint, uint64_t address, bool anywhere)
{
    long start = own_memory_map(hint, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                                hint ? MAP_FIXED_NOREPLACE : 0);
    if (raw_failed(start))
        return 0;
    if (anywhere || is_near((uint64_t)start, address))
        return (uint64_t)start;
    own_memory_unmap((void *)start, ARENA_SIZE);
    return 0;
}

static uint64_t search(uint64_t from, int64_t step, uint64_t address)
{
    uint64_t start = 0;
    for (uint64_t hint = from; !start && (int64_t)hint > 0 && is_near(hint, address);
         hint += (uint64_t)step)
        start = try_map(hint, address, false);
    return start;
}

// When an arena fills depends on the clock, through the simulation's bursts. One that the kernel
// placed would then move the program's later mappings, which `run --repeatable` must keep in place.
static bool has_fixed_addresses(void)
{
    static long personality = -1;
    if (personality == -1)
        personality = raw_syscall(SYS_personality, UINT32_MAX);
    return personality > 0 && personality & ADDR_NO_RANDOMIZE;
}

// The program's own arenas go above its end: OpenSHMEM takes all writable memory below for data.
static uint64_t map_near(uint64_t address)
{
    enum {
        GAP = 64 << 20,
        LIBRARY_STEP = 32 << 20
    };
    uint64_t start;
    if (range_holds(process.program, address)) {
        start = search(ALIGN_UP(process.program.end, ARENA_SIZE) + GAP, ARENA_SIZE, address);
        if (!start)
            start = search(ALIGN_DOWN(process.program.start, ARENA_SIZE) - ARENA_SIZE, -ARENA_SIZE,
                           address);
    } else {
        start = has_fixed_addresses() ? 0 : try_map(0, address, false);
        // Above the translator lies the room into which the stack grows.
        if (!start && address > process.program.end + REACH && address < process.translator.start)
            start = search(ALIGN_DOWN(address, ARENA_SIZE) - REACH / 2, -LIBRARY_STEP, address);
        if (!start && has_fixed_addresses())
            start = try_map(0, address, false);
    }
    return start;
}

static struct arena *create(uint64_t start)
{
    if (!start)
        native_give_up(LEDGER_NOTE_NO_MEMORY);
    // Most processes are short, and never fill an arena. For the rest, a huge page saves more in
    // faults and TLB misses than it costs to clear.
    if (any_filled)
        raw_syscall(SYS_madvise, start, ARENA_SIZE, MADV_HUGEPAGE);
    struct arena *arena = heap_allocate(&lasting_heap, sizeof *arena);
    arena->range = (struct range){start, start + ARENA_SIZE};
    arena->hot = (uint8_t *)start;
    arena->cold = arena->hot + ARENA_SIZE;
    arena->next = arenas;
    __atomic_store_n(&arenas, arena, __ATOMIC_RELEASE);
    return arena;
}

struct arena *arena_near(uint64_t address, size_t room)
{
    static uint64_t hopeless; // searching near it has failed
    struct arena *distant = NULL;
    for (struct arena *arena = arenas; arena; arena = arena->next) {
        if ((size_t)(arena->cold - arena->hot) < room) {
            any_filled = true;
            continue;
        }
        if (is_near(arena->range.start, address))
            return arena;
        distant = arena;
    }
    uint64_t start = hopeless && is_near(hopeless, address) ? 0 : map_near(address);
    if (start)
        return create(start);
    hopeless = address;
    return distant ? distant : create(try_map(0, address, true));
}

void *arena_allocate_cold(struct arena *arena, size_t size)
{
    size = ALIGN_UP(size, sizeof(uint64_t));
    if ((size_t)(arena->cold - arena->hot) < size)
        return NULL;
    return arena->cold -= size;
}

const uint64_t *arena_add_constant(struct arena *arena, uint64_t value)
{
    if ((uintptr_t)arena->constants % CONSTANT_BLOCK == 0) {
        arena->cold = (uint8_t *)ALIGN_DOWN((uintptr_t)arena->cold, CONSTANT_BLOCK);
        arena->constants = arena_allocate_cold(arena, CONSTANT_BLOCK);
    }
    *arena->constants = value;
    return arena->constants++;
}

void arena_add_fragment(struct arena *arena, struct fragment *fragment)
{
    size_t count = arena->fragment_count;
    struct fragment **fragments =
        heap_grow(&cache_heap, arena->fragments, count, sizeof(struct fragment *));
    fragments[count] = fragment;
    __atomic_store_n(&arena->fragments, fragments, __ATOMIC_RELEASE);
    __atomic_store_n(&arena->fragment_count, count + 1, __ATOMIC_RELEASE);
}

// An arena keeps its pages for as long as it is used between one flush and the next.
void arena_empty_all(void)
{
    for (struct arena *arena = arenas; arena; arena = arena->next) {
        if (!arena->fragment_count && arena->has_stale_pages)
            raw_syscall(SYS_madvise, arena->range.start, ARENA_SIZE, MADV_DONTNEED);
        arena->has_stale_pages = arena->fragment_count > 0;
        arena->hot = (uint8_t *)arena->range.start;
        arena->cold = arena->hot + ARENA_SIZE;
        arena->constants = NULL;
        arena->exit_thunk = NULL;
        arena->fragments = NULL;
        arena->fragment_count = 0;
    }
}

struct arena *arena_overlapping(struct range range)
{
    struct arena *arena = __atomic_load_n(&arenas, __ATOMIC_ACQUIRE);
    while (arena && !ranges_overlap(arena->range, range))
        arena = arena->next;
    return arena;
}

const struct fragment *arena_fragment_at(const struct arena *arena, const uint8_t *code)
{
    size_t low = 0, high = __atomic_load_n(&arena->fragment_count, __ATOMIC_ACQUIRE);
    struct fragment **fragments = __atomic_load_n(&arena->fragments, __ATOMIC_ACQUIRE);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (code < fragments[middle]->code)
            high = middle;
        else if (code >= fragments[middle]->code + fragments[middle]->size)
            low = middle + 1;
        else
            return fragments[middle];
    }
    return NULL;
}
