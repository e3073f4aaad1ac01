#include "top/watch/simulated.h"

#include <math.h>

#include "machine/calibration/cycle_clock.h"
#include "simulate/setup.h"
#include "sources/machine_cache.h"

// With fewer accesses in its bursts, an interval has no rates of its own.
#define FEWEST_OBSERVED 20000
// What a core does when it waits for nothing.
#define UNHINDERED_INSTRUCTIONS_PER_CYCLE 3

static void take_rate(struct known_rate *rate, uint64_t count, uint64_t accesses)
{
    if (accesses >= FEWEST_OBSERVED)
        *rate = (struct known_rate){true, (double)count / (double)accesses};
}

void thread_simulation_advance(struct thread_simulation *simulation,
                               const struct observed_thread *totals,
                               const struct exact_counts *counts)
{
    struct observed_thread gain = {0};
    uint64_t accesses = counts->of[EXACT_LOADS] + counts->of[EXACT_STORES];
    observed_thread_add_gain(&gain, totals, &simulation->totals);
    simulation->gained_accesses = fmax((double)accesses - (double)simulation->accesses, 0);
    simulation->burst_seconds = 1e-9 * (double)gain.burst_ns;
    simulation->totals = *totals;
    simulation->accesses = accesses;
    take_rate(&simulation->l1_misses, gain.l1_misses, gain.detailed);
    // Only a full simulation has no time in bursts, and its outer caches are always warm.
    bool is_full = !totals->burst_ns;
    take_rate(&simulation->l2_misses, is_full ? gain.l2_misses : gain.filtered_l2_misses,
              is_full ? gain.detailed : gain.filtered);
    take_rate(&simulation->last_misses, is_full ? gain.last_misses : gain.filtered_last_misses,
              is_full ? gain.detailed : gain.filtered);
}

// A job's first run on a machine comes before its calibration, and gets a usual server's figures.
static const struct calibration *machine(void)
{
    static const struct level_figures usual[MEMORY_LEVELS] = {
        [MEMORY_L2] = {.latency_ns = 4, .read_bandwidth = 60e9},
        [MEMORY_LAST_CACHE] = {.latency_ns = 20, .read_bandwidth = 30e9},
        [MEMORY_DRAM] = {.latency_ns = 100, .read_bandwidth = 12e9},
    };
    static struct cached_calibration cached;
    static bool is_read;
    struct calibration *figures = &cached.figures;
    if (is_read)
        return figures;
    is_read = true;
    if (!machine_cache_read_calibration(&cached))
        *figures = (struct calibration){0};
    figures->clock_hz = fmax(figures->clock_hz, cycle_clock_hz());
    for (size_t level = MEMORY_L2; level < MEMORY_LEVELS; level++)
        if (!(figures->levels[level].latency_ns > 0 && figures->levels[level].read_bandwidth > 0))
            figures->levels[level] = usual[level];
    return figures;
}

// Misses take at least the time of moving their lines, and at most that of waiting for each in
// turn. Between the two, they get the time that the instructions themselves do not explain.
static double seconds_in_misses(const double lines[MEMORY_LEVELS], double instructions,
                                double seconds)
{
    double least = 0, most = 0;
    for (size_t level = MEMORY_L2; level < MEMORY_LEVELS; level++) {
        least += lines[level] * LINE_BYTES / machine()->levels[level].read_bandwidth;
        most += lines[level] * machine()->levels[level].latency_ns * 1e-9;
    }
    double executing = instructions / UNHINDERED_INSTRUCTIONS_PER_CYCLE / machine()->clock_hz;
    return fmin(fmax(least, fmin(seconds - executing, most)), seconds);
}

static struct reading estimate(double value, enum reading_source source)
{
    return (struct reading){.value = value, .source = source, .estimate = true};
}

void thread_simulation_fill(const struct thread_simulation *simulation, struct task_row *row)
{
    struct reading *counts = row->counts;
    bool is_full = simulation->totals.accesses && !simulation->totals.burst_ns;
    double cpu = row_cpu_seconds(row), own = fmax(cpu - simulation->burst_seconds, 0);
    bool has_time = !is_full && (own > 0 || !(cpu > 0));
    counts[COUNT_LLC_ACCESSES] = counts[COUNT_LLC_MISSES] = counts[COUNT_L1_MISS_SECONDS] =
        reading_absent("the simulation is off, or no burst has covered it yet", NULL);
    counts[COUNT_CYCLES] = has_time ? estimate(round(own * machine()->clock_hz), READING_SAMPLED)
                                    : reading_absent("the simulation took most of its time", NULL);
    if (!simulation->last_misses.is_known)
        return;
    double accesses = simulation->gained_accesses;
    double last = accesses * simulation->last_misses.value;
    double l2 = fmax(accesses * simulation->l2_misses.value, last);
    double l1 = fmax(accesses * simulation->l1_misses.value, l2);
    counts[COUNT_LLC_ACCESSES] = estimate(round(l2), READING_SIMULATED);
    counts[COUNT_LLC_MISSES] = estimate(round(last), READING_SIMULATED);
    if (!has_time) {
        counts[COUNT_L1_MISS_SECONDS] = counts[COUNT_CYCLES];
    } else if (simulation->l1_misses.is_known) {
        const double lines[MEMORY_LEVELS] = {0, l1 - l2, l2 - last, last};
        double seconds = seconds_in_misses(lines, (double)counts[COUNT_INSTRUCTIONS].value, own);
        // The column is a share of the user time, which has the bursts in it.
        counts[COUNT_L1_MISS_SECONDS] =
            estimate(own > 0 ? seconds / own * (double)counts[COUNT_USER_SECONDS].value : 0,
                     READING_SIMULATED);
    }
}
