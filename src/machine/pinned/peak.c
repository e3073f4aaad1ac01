#include "machine/pinned/peak.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "machine/pinned/trial.h"
#include "machine/surroundings.h"

#define PROMISING 0.9      // of the best kernel's rate
#define MOST_PREEMPTED 0.1 // of the trials' time

enum {
    OPEN_ROUNDS = 2, // in which every kernel is tried
};

struct candidate {
    struct trial trial;
    size_t roof;
    double best_on_cpu;
};

struct search {
    const struct testbed *testbed;
    roof_list *roofs;
    ARRAY(struct candidate) candidates;
    uint64_t *places;
    double preempted; // summed over the trials
    unsigned trials;
};

static void add_candidate(struct search *search, struct trial trial, size_t roof)
{
    trial.alone = true;
    *array_push(&search->candidates) = (struct candidate){.trial = trial, .roof = roof};
    trial.alone = false;
    if (search->testbed->cores.count > 1)
        *array_push(&search->candidates) = (struct candidate){.trial = trial, .roof = roof};
}

static const struct flop_kernel *find_flop_kernel(const char *precision, unsigned bits, bool fma,
                                                  const char **set_name)
{
    for (const struct kernel_set *const *set = kernel_sets(); *set; set++) {
        *set_name = (*set)->name;
        for (size_t i = 0; i < (*set)->flop_kernel_count; i++) {
            const struct flop_kernel *kernel = &(*set)->flop_kernels[i];
            if (kernel->vector_bits == bits && kernel->fma == fma &&
                strcmp(kernel->precision, precision) == 0)
                return kernel;
        }
    }
    return NULL;
}

static void add_arithmetic(struct search *search, const char *precision)
{
    for (unsigned bits = 32; bits <= 512; bits *= 2) {
        for (int fma = 0; fma < 2; fma++) {
            struct roof roof = {.name = precision, .vector_bits = bits, .fma = fma};
            const struct flop_kernel *kernel = find_flop_kernel(precision, bits, fma, &roof.kernel);
            if (!kernel)
                continue;
            add_candidate(search, (struct trial){.flop_kernel = kernel}, search->roofs->count);
            *array_push(search->roofs) = roof;
        }
    }
}

// Far from the core, some CPUs do better with vectors that are narrower than their widest.
static void add_level(struct search *search, unsigned level)
{
    static const char *const names[] = {"L1", "L2", "L3", "L4", [LEVEL_OF_MEMORY] = ROOF_OF_MEMORY};
    const struct testbed_core *first = search->testbed->cores.items;
    bool is_memory = level == LEVEL_OF_MEMORY;
    uint64_t bytes = trial_data_bytes(search->testbed, first, level, true);
    if (!bytes || !trial_data_bytes(search->testbed, first, level, false))
        return;
    const struct kernel_set *const *sets = kernel_sets();
    for (size_t set = 0; sets[set] && set < (level < 2 ? 1 : 2); set++) {
        for (size_t i = 0; i < ARRAY_KERNELS; i++) {
            const struct array_kernel *kernel = &sets[set]->array_kernels[i];
            // Scale and add move what copy and triad do.
            if (kernel->flops != 1 && (is_memory || !kernel->streams))
                add_candidate(search, (struct trial){.array_kernel = kernel, .level = level},
                              search->roofs->count);
        }
    }
    *array_push(search->roofs) = (struct roof){
        .name = names[level],
        .cache_bytes = is_memory ? 0 : first->caches[level].bytes,
        .data_bytes = bytes,
    };
}

static bool is_promising(const struct search *search, const struct candidate *candidate)
{
    array_for_each (rival, &search->candidates)
        if (rival->roof == candidate->roof && rival->trial.alone == candidate->trial.alone &&
            candidate->best_on_cpu < PROMISING * rival->best_on_cpu)
            return false;
    return true;
}

static void try_candidate(struct search *search, struct candidate *candidate)
{
    const struct trial *trial = &candidate->trial;
    struct trial_result result = trial_run_kernel(search->testbed, trial, search->places);
    candidate->best_on_cpu = fmax(candidate->best_on_cpu, result.rate_on_cpu);
    search->preempted += 1 - result.rate / result.rate_on_cpu;
    search->trials++;
    struct roof *roof = &search->roofs->items[candidate->roof];
    if (trial->alone)
        roof->one_core = fmax(roof->one_core, result.rate);
    // Using all cores includes leaving all but one idle.
    if (result.rate > roof->all_cores) {
        roof->all_cores = result.rate;
        roof->kernel = trial->array_kernel ? trial->array_kernel->name : roof->kernel;
    }
}

// On a busy machine all trials of a roof may be preempted, and the roof lie below what programs
// reach. Threads that took turns have not shared a bandwidth, so those rates do not add up.
static void discount_preemption(struct search *search)
{
    array_for_each (candidate, &search->candidates) {
        struct roof *roof = &search->roofs->items[candidate->roof];
        if (candidate->trial.alone)
            roof->one_core = fmax(roof->one_core, candidate->best_on_cpu);
        if (candidate->trial.alone || candidate->trial.flop_kernel)
            roof->all_cores = fmax(roof->all_cores, candidate->best_on_cpu);
    }
}

void peak_measure(const struct testbed *testbed, double seconds, peak_progress *progress,
                  roof_list *roofs)
{
    CLEANUP_FREE uint64_t *places = memory_zeroed(testbed->cores.count, sizeof *places);
    struct search search = {.testbed = testbed, .roofs = roofs, .places = places};
    add_arithmetic(&search, "dp");
    add_arithmetic(&search, "sp");
    for (unsigned level = 0; level <= LEVEL_OF_MEMORY; level++)
        add_level(&search, level);

    // Going round spreads each roof's trials over the whole time, and so past any disturbance.
    struct load_watch load = load_watch_start();
    size_t count = search.candidates.count;
    double done = 0;
    for (size_t i = 0; count && done < 1; i++) {
        struct candidate *candidate = &search.candidates.items[i % count];
        if (i / count < OPEN_ROUNDS || is_promising(&search, candidate))
            try_candidate(&search, candidate);
        done = fmin(seconds_from_ns(clock_monotonic_ns() - load.start_ns) / seconds,
                    (double)(i + 1) / (double)count);
        progress(fmin(done, 1));
    }
    bool busy = load_watch_saw_others(&load) || search.preempted > MOST_PREEMPTED * search.trials;
    if (busy)
        discount_preemption(&search);
    array_for_each (roof, roofs) {
        roof->cores = (unsigned)testbed->cores.count;
        roof->cpus = testbed->cpus;
        roof->busy = busy;
    }
    array_deinit(&search.candidates);
}
