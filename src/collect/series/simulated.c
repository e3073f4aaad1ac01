#include "collect/series/simulated.h"

#include "base/cleanup.h"
#include "collect/simulation/parts.h"

// The total is made by instruction, and so is free of the bias that parts.c describes. To compare
// the two, a stretch that no burst covered is taken to be like the last one that a burst did.
static void scale_to_total(struct simulated_sum *sums, size_t count,
                           const struct simulated_sum *total, enum simulated_quantity quantity)
{
    double rate = 0, all = 0, unrated = 0;
    for (const struct simulated_sum *sum = sums; sum < sums + count; sum++) {
        const struct simulated_part *part = &sum->of[quantity];
        unrated += simulated_sum_weight(sum, quantity);
        rate = part->covered > 0 ? part->value / part->covered : rate;
        if (part->covered > 0 || all > 0) {
            all += rate * unrated;
            unrated = 0;
        }
    }
    struct simulated_part whole;
    bool is_known = simulated_sum_estimate(total, quantity, &whole);
    double factor = all > 0 ? whole.value / all : 1;
    for (struct simulated_sum *sum = sums; sum < sums + count; sum++) {
        struct simulated_part *part = &sum->of[quantity];
        *part = is_known ? (struct simulated_part){part->covered, part->value * factor,
                                                   part->bound * factor}
                         : (struct simulated_part){0};
    }
}

static void write_point(struct profile_writer *writer, const struct series_stretch *stretch,
                        const struct profile_series *series, double value, float error_bound)
{
    profile_add_series_point(writer, &(struct profile_series_point){
                                         .series = profile_intern_series(writer, series),
                                         .error_bound = error_bound,
                                         .start_ns = stretch->start_ns,
                                         .end_ns = stretch->end_ns,
                                         .value = value,
                                     });
}

// Without samples, only the time in bursts is known of a stretch's CPU time.
static double added_seconds(const struct series_stretch *stretch)
{
    const struct series_bursts *bursts = &stretch->bursts;
    return 1e-9 * (double)time_added_by_bursts((uint64_t)series_cpu_ns(stretch),
                                               bursts->observed.burst_ns,
                                               share_in_bursts(&bursts->observed, &bursts->counts));
}

void series_write_simulated(const struct series *series, struct profile_writer *writer,
                            profile_id host, const struct simulated_sum *total, bool is_full)
{
    const struct series_stretch *stretches = series->stretches.items;
    size_t count = series->stretches.count;
    CLEANUP_FREE struct simulated_sum *sums = memory_zeroed(count + 1, sizeof *sums);
    for (size_t i = 0; i < count; i++)
        sums[i] = estimate_of_part(&stretches[i].bursts.observed, &stretches[i].bursts.counts, NULL,
                                   is_full);
    for (int quantity = 0; !is_full && quantity < SIMULATED_QUANTITIES; quantity++)
        scale_to_total(sums, count, total, quantity);
    for (size_t i = 0; i < count; i++) {
        struct profile_count counts[MOST_SIMULATED_COUNTS];
        struct profile_series row = {.host = host, .source = "simulated"};
        for (size_t known = simulated_sum_counts(&sums[i], counts), k = 0; k < known; k++) {
            row.quantity = counts[k].quantity;
            write_point(writer, &stretches[i], &row, (double)counts[k].value,
                        counts[k].error_bound);
        }
        row = (struct profile_series){
            .host = host, .quantity = "simulation_seconds", .source = "kernel"};
        if (!is_full)
            write_point(writer, &stretches[i], &row, added_seconds(&stretches[i]), 0);
    }
}
