// Random lines are chosen by a linear congruential generator, which visits each of a power of two
// once before it repeats, in an order that no prefetcher follows. So no list has to be built: for
// the latency, each address is made to wait for the load before by adding that load's value to it.
#include "machine/calibration/levels.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/calibration/statistics.h"
#include "machine/surroundings.h"

#define ONE 0x3ff0000000000000 // the bits of every word of the buffer
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

enum {
    LINE = 64,
    BEYOND_CACHE = 8, // times its size; a cache keeps a part of what is only a little larger
    LEAST_BEYOND_CACHE = 2,
    LEAST_MEMORY_BYTES = 64 << 20,
    MOST_MEMORY_BYTES = 1 << 30,
    MOST_RANDOM_BYTES = 256 << 20,
    CHAINS = 4,
    LOADS = 2048, // in a trial
    TRIALS = 4,
    // More than any TLB holds, and too far apart for it to join their entries.
    SPARSE_PAGES = 8192,
    PAGES_APART = 8,
};

// The places are the multiples of `step` below `count` of them. Both are powers of two.
struct places {
    const char *first;
    uint64_t count;
    uint64_t step;
    uint64_t spread; // a mask for the line in a step, so that all sets of the caches are used
};

ALWAYS_INLINE uintptr_t next_place(uint64_t *state, struct places places)
{
    *state = *state * 1664525 + 1013904223;
    uint64_t number = *state & (places.count - 1);
    return (uintptr_t)places.first + number * places.step + (number & places.spread) * LINE;
}

ALWAYS_INLINE double chase_ns(struct level_trials *trials, struct places places)
{
    uint64_t start = clock_monotonic_ns(), loaded = ONE, state = trials->random[0];
    for (int i = 0; i < LOADS; i++) {
        uintptr_t base = next_place(&state, places) - ONE;
        OPAQUE(base);
        loaded = *(volatile uint64_t *)(base + loaded); // NOLINT(performance-no-int-to-ptr)
    }
    trials->random[0] = state;
    return (double)(clock_monotonic_ns() - start) / LOADS;
}

// Each generator has a part of the places to itself.
ALWAYS_INLINE double random_ns(struct level_trials *trials, struct places places)
{
    uint64_t start = clock_monotonic_ns(), states[CHAINS];
    memcpy(states, trials->random, sizeof states);
    places.count /= CHAINS;
    for (int i = 0; i < LOADS; i++) {
#pragma GCC unroll 4
        for (size_t chain = 0; chain < CHAINS; chain++) {
            uintptr_t place =
                next_place(&states[chain], places) + chain * places.count * places.step;
            (void)*(volatile uint64_t *)place; // NOLINT(performance-no-int-to-ptr)
        }
    }
    memcpy(trials->random, states, sizeof states);
    return (double)(clock_monotonic_ns() - start) / (CHAINS * LOADS);
}

// Data in a cache is gone through twice first, and the best trial counts. In memory, the best
// would be the one with the most hits by chance, so the median counts.
ALWAYS_INLINE void time_loads(struct level_trials *trials, struct places places, bool is_cached,
                              double *latency, double *random)
{
    for (uint64_t loads = 0; is_cached && loads < 2 * places.count; loads += CHAINS * LOADS)
        random_ns(trials, places);
    double chases[TRIALS], randoms[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        randoms[i] = random_ns(trials, places);
    for (int i = 0; i < TRIALS; i++)
        chases[i] = chase_ns(trials, places);
    keep_least(latency, quantile(chases, TRIALS, is_cached ? 0 : 0.5));
    keep_least(random, quantile(randoms, TRIALS, is_cached ? 0 : 0.5));
}

static uint64_t power_of_two_within(double number)
{
    return (uint64_t)exp2(floor(log2(number)));
}

// Stores that pass the caches by also take their lines out of them.
static void evict(struct buffer *buffer, uint64_t bytes)
{
    struct bandwidth_kernels chosen = bandwidth_kernels_for(MEMORY_DRAM);
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.kernels[i]->streams && !chosen.kernels[i]->loads)
            chosen.kernels[i]->run((double *[]){(double *)buffer->data}, bytes / sizeof(double), 1);
}

static void measure_latency(struct level_trials *trials, enum memory_level level,
                            struct level_figures *figures)
{
    uint64_t bytes = power_of_two_within(fmin(figures->data_bytes, MOST_RANDOM_BYTES));
    struct places lines = {trials->buffer.data, bytes / LINE, .step = LINE};
    if (level == MEMORY_DRAM)
        evict(&trials->buffer, bytes);
    time_loads(trials, lines, level != MEMORY_DRAM, &figures->latency_ns, &figures->random_ns);
}

static void measure_bandwidth(struct level_trials *trials, enum memory_level level,
                              struct level_figures *figures, double last_cache_bytes)
{
    struct bandwidth_kernels chosen = bandwidth_kernels_for(level);
    uint64_t bytes = (uint64_t)figures->data_bytes;
    for (size_t i = 0; i < chosen.count; i++) {
        const struct array_kernel *kernel = chosen.kernels[i];
        // Until the caches are full of this kernel's lines, its stores cost no writing back.
        double filling = level != MEMORY_DRAM                 ? 2 * figures->data_bytes
                         : kernel->stores && !kernel->streams ? 2 * last_cache_bytes
                                                              : 0;
        while (filling > 0)
            filling -= buffer_walk(&trials->buffer, bytes, kernel);
        double rates[2 * TRIALS];
        for (size_t trial = 0; trial < COUNT_OF(rates); trial++) {
            uint64_t start = clock_monotonic_ns();
            rates[trial] = buffer_walk(&trials->buffer, bytes, kernel);
            rates[trial] /= seconds_from_ns(MAX_OF(clock_monotonic_ns() - start, 1));
        }
        bandwidths_raise(kernel, quantile(rates, COUNT_OF(rates), 0.5), &figures->read_bandwidth,
                         &figures->update_bandwidth, &figures->best_bandwidth);
    }
}

static struct places sparse_places(const struct level_trials *trials)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return (struct places){trials->sparse, SPARSE_PAGES, PAGES_APART * page, 4096 / LINE - 1};
}

static void map_sparse(struct level_trials *trials)
{
    struct places places = sparse_places(trials);
    uint64_t bytes = places.count * places.step;
    if (memory_room() < 2 * bytes)
        return;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return;
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (uint64_t i = 0; i < places.count; i++)
        *(uint64_t *)(pages + i * places.step + (i & places.spread) * LINE) = ONE;
    trials->sparse = pages;
}

// The same number of lines, once on a page each and once side by side.
static void measure_tlb(struct level_trials *trials, struct calibration *calibration)
{
    double sparse[2] = {0}, dense[2] = {0};
    time_loads(trials, sparse_places(trials), true, &sparse[0], &sparse[1]);
    time_loads(trials, (struct places){trials->buffer.data, SPARSE_PAGES, .step = LINE}, true,
               &dense[0], &dense[1]);
    keep_least(&calibration->tlb_miss_ns, sparse[0] - dense[0]);
    keep_least(&calibration->random_tlb_miss_ns, sparse[1] - dense[1]);
}

// Well beyond the level before, and well within this one, which other cores may share.
static uint64_t data_bytes_in(const uint64_t *caches, enum memory_level level)
{
    if (level == MEMORY_L1 || !caches[level])
        return caches[level] / 2;
    return caches[level] >= 4 * caches[level - 1] ? MIN_OF(caches[level] / 2, 8 * caches[level - 1])
                                                  : caches[level - 1] + caches[level] / 2;
}

void level_trials_init(struct level_trials *trials, const struct calibration_topology *topology,
                       uint64_t deadline_ns, struct calibration *calibration)
{
    *trials = (struct level_trials){.random = {1, 2, 3, 4}};
    map_sparse(trials);
    uint64_t last = topology->last_cache_bytes;
    uint64_t wanted = MIN_OF(MAX_OF(BEYOND_CACHE * last, LEAST_MEMORY_BYTES), MOST_MEMORY_BYTES);
    trials->buffer = buffer_create(MIN_OF(wanted, memory_room() / 3), deadline_ns);
    uint64_t filled = trials->buffer.bytes;
    for (enum memory_level level = MEMORY_L1; level < MEMORY_DRAM; level++) {
        uint64_t bytes = data_bytes_in(topology->cache_bytes, level);
        calibration->levels[level].cache_bytes = (double)topology->cache_bytes[level];
        calibration->levels[level].data_bytes = bytes <= filled ? (double)bytes : 0;
    }
    if (filled >= MIN_OF(LEAST_BEYOND_CACHE * last, MOST_MEMORY_BYTES))
        calibration->levels[MEMORY_DRAM].data_bytes = (double)filled;
}

void level_trials_deinit(struct level_trials *trials)
{
    struct places places = sparse_places(trials);
    if (trials->sparse)
        munmap(trials->sparse, places.count * places.step);
    buffer_destroy(&trials->buffer);
}

void level_trials_extend(struct level_trials *trials, struct calibration *calibration)
{
    double last_cache_bytes = 0;
    for (enum memory_level level = MEMORY_L1; level < MEMORY_LEVELS; level++) {
        struct level_figures *figures = &calibration->levels[level];
        last_cache_bytes = fmax(last_cache_bytes, figures->cache_bytes);
        if (figures->data_bytes == 0)
            continue;
        measure_bandwidth(trials, level, figures, last_cache_bytes);
        measure_latency(trials, level, figures);
    }
    if (trials->sparse && trials->buffer.data)
        measure_tlb(trials, calibration);
}
