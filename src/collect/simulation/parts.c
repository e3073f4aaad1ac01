// Bursts come by the clock, so they see more of code that is slow for each access than its share of
// the accesses. A thread's counts are free of that bias, since they are made by instruction. So a
// part and the rest of its thread are scaled to add up to the thread, as far as the part's own
// bursts differed from each other: where they all saw the same, there is no bias to remove.
#include "collect/simulation/parts.h"

#include <math.h>

// A part with this share of a thread's work takes its rates if it has none of its own.
static const double NEARLY_ALL = 0.95;
// Beyond this, the time outside bursts says too little of the rest.
static const double LARGEST_SHARE = 0.75;

static double deviation(uint64_t squares, uint64_t count, uint64_t executions)
{
    double n = (double)MAX_OF(executions, 1), mean = (double)count / n;
    return sqrt(fmax((double)squares / OBSERVED_SQUARE_UNIT / n - mean * mean, 0));
}

// Of the rate, between the pieces that were observed.
static double spread_of(const struct observed_thread *seen, enum simulated_quantity quantity)
{
    double last =
        deviation(seen->filtered_last_squares, seen->filtered_last_misses, seen->filtered);
    switch (quantity) {
    case SIMULATED_L1_MISSES:
        return deviation(seen->l1_squares, seen->l1_misses, seen->detailed);
    case SIMULATED_TLB_MISSES:
        return deviation(seen->tlb_squares, seen->tlb_misses, seen->detailed);
    case SIMULATED_MISPREDICTIONS:
        return deviation(seen->misprediction_squares, seen->mispredictions, seen->predictions);
    case SIMULATED_L2_MISSES:
        return deviation(seen->filtered_l2_squares, seen->filtered_l2_misses, seen->filtered);
    case SIMULATED_WRITTEN_BYTES:
        return last * (double)seen->filtered_written_bytes /
               (double)MAX_OF(seen->filtered_last_misses, 1);
    default:
        return last;
    }
}

static struct simulated_sum estimate_of_rest(const struct observed_thread *observed,
                                             const struct exact_counts *counts,
                                             const struct image_thread *thread)
{
    struct observed_thread rest = {0};
    struct exact_counts rest_counts;
    observed_thread_add_gain(&rest, &thread->observed, observed);
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        rest_counts.of[q] = thread->counts.of[q] - MIN_OF(counts->of[q], thread->counts.of[q]);
    return estimate_of_stretch(&rest, &rest_counts);
}

static void fit_to_thread(struct simulated_sum *sum, const struct simulated_sum *rest,
                          enum simulated_quantity quantity, struct simulated_part whole,
                          double spread)
{
    struct simulated_part *part = &sum->of[quantity];
    double weight = simulated_sum_weight(sum, quantity);
    double share = weight / (weight + simulated_sum_weight(rest, quantity));
    if (!(part->covered > 0)) {
        if (share >= NEARLY_ALL)
            *part = (struct simulated_part){weight, whole.value * share,
                                            whole.bound + whole.value * (1 - share)};
        return;
    }
    double others = rest->of[quantity].covered > 0 ? rest->of[quantity].value
                                                   : part->value * (1 - share) / share;
    double seen = part->value + others;
    double change = whole.value * (seen > 0 ? part->value / seen : share) - part->value;
    // The nearer the part is to the whole thread, the less else can be to blame.
    double most = fmax(2 * spread * weight, pow(share, 4) * fabs(change));
    part->value = fmin(part->value + fmax(-most, fmin(change, most)), whole.value);
    part->bound = share * whole.bound + (1 - share) * (part->bound + spread * weight);
}

static void take_count(struct simulated_sum *sum, enum simulated_quantity quantity, uint64_t count)
{
    sum->of[quantity] =
        (struct simulated_part){simulated_sum_weight(sum, quantity), (double)count, 0};
}

static void take_full_counts(struct simulated_sum *sum, const struct observed_thread *seen)
{
    take_count(sum, SIMULATED_L1_MISSES, seen->l1_misses);
    take_count(sum, SIMULATED_L2_MISSES, seen->l2_misses);
    take_count(sum, SIMULATED_LAST_MISSES, seen->last_misses);
    take_count(sum, SIMULATED_WRITTEN_BYTES, seen->written_bytes);
    take_count(sum, SIMULATED_TLB_MISSES, seen->tlb_misses);
    take_count(sum, SIMULATED_MISPREDICTIONS, seen->mispredictions);
}

struct simulated_sum estimate_of_part(const struct observed_thread *observed,
                                      const struct exact_counts *counts,
                                      const struct image_thread *thread, bool is_full)
{
    struct simulated_sum sum = estimate_of_stretch(observed, counts);
    bool is_counted = is_full && observed->accesses;
    if (is_counted)
        take_full_counts(&sum, observed);
    if (!thread)
        return sum;
    struct simulated_sum rest = estimate_of_rest(observed, counts, thread);
    struct simulated_part whole;
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++)
        if (simulated_sum_weight(&sum, quantity) > 0 &&
            !(is_counted && sum.of[quantity].covered > 0) &&
            simulated_sum_estimate(&thread->simulated, quantity, &whole))
            fit_to_thread(&sum, &rest, quantity, whole, spread_of(observed, quantity));
    return sum;
}

double share_in_bursts(const struct observed_thread *observed, const struct exact_counts *counts)
{
    double accesses = (double)counts->of[EXACT_LOADS] + (double)counts->of[EXACT_STORES];
    return (double)observed->accesses / fmax(accesses, 1);
}

uint64_t time_added_by_bursts(uint64_t cpu_ns, uint64_t burst_ns, double share)
{
    if (!burst_ns)
        return 0;
    if (share > LARGEST_SHARE || burst_ns >= cpu_ns)
        return cpu_ns;
    return (uint64_t)fmax((double)cpu_ns - (double)(cpu_ns - burst_ns) / (1 - share), 0);
}
