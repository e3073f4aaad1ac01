#include "exact/code/arena.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/fragments.h"
#include "exact/native.h"
#include "loader/own_memory.h"

enum {
    REACH = 1 << 30, // leaves as much again for the distance from code to its data
    CONSTANT_BLOCK = 256,
    PAGES_BY_FAULTS = 4, // at each end, since many an arena needs no more
    POPULATED_AT_ONCE = 8 * PAGE,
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

// The program's own arenas go above its end: OpenSHMEM takes all writable memory below for data.
// Those of libraries go well below where the kernel puts the next mapping. When an arena fills can
// depend on the clock, and it must not move the program's later mappings (`run --repeatable`).
static uint64_t map_near(uint64_t address)
{
    enum {
        GAP = 64 << 20,
        LIBRARY_STEP = 32 << 20
    };
    if (range_holds(process.program, address))
        return search(ALIGN_UP(process.program.end, ARENA_SIZE) + GAP, ARENA_SIZE, address)
                   ?: search(ALIGN_DOWN(process.program.start, ARENA_SIZE) - ARENA_SIZE,
                             -ARENA_SIZE, address);
    uint64_t start = 0;
    // Above the translator lies the room into which the stack grows.
    if (address > process.program.end + REACH && address < process.translator.start) {
        uint64_t highest = ALIGN_DOWN(address, ARENA_SIZE) - REACH / 2;
        for (const struct arena *arena = arenas; arena; arena = arena->next) {
            if (arena->range.start <= highest && is_near(arena->range.start - ARENA_SIZE, address))
                highest = arena->range.start - ARENA_SIZE;
        }
        start = search(highest, -LIBRARY_STEP, address);
    }
    return start ?: try_map(0, address, false);
}

static void reset(struct arena *arena)
{
    arena->hot = (uint8_t *)arena->range.start;
    arena->cold = arena->hot + ARENA_SIZE;
    arena->ready_hot = arena->hot + PAGES_BY_FAULTS * PAGE;
    arena->ready_cold = arena->cold - PAGES_BY_FAULTS * PAGE;
    arena->constants = NULL;
    arena->exit_thunk = NULL;
    arena->fragments = NULL;
    arena->fragment_count = arena->stretch_count = 0;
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
    reset(arena);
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

static void populate_ahead(struct arena *arena)
{
    enum {
        USUAL_FRAGMENT = 512
    };
    if (arena->ready_cold - arena->ready_hot < 2 * POPULATED_AT_ONCE)
        return;
    if (arena->hot + USUAL_FRAGMENT > arena->ready_hot) {
        process_populate(arena->ready_hot, POPULATED_AT_ONCE);
        arena->ready_hot += POPULATED_AT_ONCE;
    }
    if (arena->cold - USUAL_FRAGMENT < arena->ready_cold) {
        arena->ready_cold -= POPULATED_AT_ONCE;
        process_populate(arena->ready_cold, POPULATED_AT_ONCE);
    }
}

void arena_add_fragment(struct arena *arena, struct fragment *fragment)
{
    size_t count = arena->fragment_count;
    uint64_t end = (uint64_t)fragment->code + fragment->size - arena->range.start;
    while (arena->stretch_count * ARENA_STRETCH < end)
        arena->first_in_stretch[arena->stretch_count++] = (uint32_t)count;
    populate_ahead(arena);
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
        reset(arena);
    }
}

struct arena *arena_overlapping(struct range range)
{
    struct arena *arena = __atomic_load_n(&arenas, __ATOMIC_ACQUIRE);
    while (arena && !ranges_overlap(arena->range, range))
        arena = arena->next;
    return arena;
}

static bool ends_after(const struct fragment *fragment, const uint8_t *code)
{
    return code < fragment->code + fragment->size;
}

const struct fragment *arena_fragment_at(const struct arena *arena, const uint8_t *code)
{
    size_t count = __atomic_load_n(&arena->fragment_count, __ATOMIC_ACQUIRE);
    struct fragment **fragments = __atomic_load_n(&arena->fragments, __ATOMIC_ACQUIRE);
    if (!count || !ends_after(fragments[count - 1], code))
        return NULL;
    size_t index = arena->first_in_stretch[((uint64_t)code - arena->range.start) / ARENA_STRETCH];
    while (!ends_after(fragments[index], code))
        index++;
    return code >= fragments[index]->code ? fragments[index] : NULL;
}
