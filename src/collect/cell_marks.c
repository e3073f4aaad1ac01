// Sums are simply subtracted. The shortest and the longest call cannot be, so they are known only
// if the cell has set both anew or has made a single call. Otherwise both are 0, for unknown.
#include "collect/cell_marks.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"

enum {
    RATE_DOUBT = 256 // one part in this many
};

static void take(uint64_t *from, uint64_t amount)
{
    *from = excess_ns(*from, amount);
}

struct extremes {
    uint64_t min_ns;
    uint64_t max_ns;
};

// `calls` and `total_ns` are the cell's.
static struct extremes extremes_since(struct extremes now, struct extremes before, uint64_t calls,
                                      uint64_t total_ns)
{
    if (calls == 1)
        return (struct extremes){total_ns, total_ns};
    // The rate of the clock is refined as the run goes on, which moves an old extreme a little.
    bool are_new = now.min_ns + now.min_ns / RATE_DOUBT < before.min_ns &&
                   now.max_ns > before.max_ns + before.max_ns / RATE_DOUBT &&
                   now.max_ns <= total_ns;
    return are_new ? now : (struct extremes){0};
}

// A call that was open at the start is one of the cell's too, with the rest of its time.
static void subtract_figures(struct region_figures *now, const struct region_figures *before)
{
    take(&now->calls, before->calls - MIN_OF(before->calls, before->open_calls));
    take(&now->stints, before->stints);
    take(&now->worker_ns, before->worker_ns);
    take(&now->wall_ns, before->wall_ns);
    take(&now->exclusive_ns, before->exclusive_ns);
    take(&now->cpu_ns, before->cpu_ns);
    take(&now->recursive_ns, before->recursive_ns);
    take(&now->overhead_ns, before->overhead_ns);
    take(&now->slowed_calls, before->slowed_calls);
    take(&now->slowed_ns, before->slowed_ns);
    now->exclusive_ns = MIN_OF(now->exclusive_ns, now->wall_ns);
    now->overhead_ns = MIN_OF(now->overhead_ns, now->wall_ns);
    now->squared_ns = MAX_OF(now->squared_ns - before->squared_ns, 0.0);
    for (size_t q = 0; q < EXACT_QUANTITY_COUNT; q++)
        take(&now->exact.of[q], before->exact.of[q]);
    struct observed_thread gain = {0};
    observed_thread_add_gain(&gain, &now->observed, &before->observed);
    now->observed = gain;
    struct extremes extremes = extremes_since((struct extremes){now->min_ns, now->max_ns},
                                              (struct extremes){before->min_ns, before->max_ns},
                                              now->calls, now->wall_ns + now->recursive_ns);
    now->min_ns = extremes.min_ns;
    now->max_ns = extremes.max_ns;
}

static void subtract_region(struct kept_region *now, const struct kept_region *before)
{
    subtract_figures(&now->figures, &before->figures);
    for (size_t i = 0; i < MIN_OF(now->events.count, before->events.count); i++) {
        take(&now->events.items[i].words.count, before->events.items[i].words.count);
        take(&now->events.items[i].words.missed_ns, before->events.items[i].words.missed_ns);
    }
}

static uint64_t key_of(const struct kept_region *region)
{
    const struct region_figures *figures = &region->figures;
    return hash_mix(hash_mix(map_key_of_text(region->label), (uint32_t)figures->tid),
                    (uint64_t)figures->number);
}

// Misuses and sites are only appended to a ledger, so they keep their places in the lists. A region
// is listed only once it has a call.
void cell_subtract_regions(struct kept_regions *regions, const struct kept_regions *before)
{
    CLEANUP(map_deinit) struct map earlier = {0};
    array_for_each (region, &before->regions)
        *map_insert(&earlier, key_of(region), NULL) = (uintptr_t)region;
    size_t kept = 0;
    array_for_each (region, &regions->regions) {
        const uint64_t *found = map_find(&earlier, key_of(region));
        if (found)
            subtract_region(region, (const struct kept_region *)*found);
        if (region->figures.calls || region->figures.stints)
            regions->regions.items[kept++] = *region;
        else
            kept_region_deinit(region);
    }
    regions->regions.count = kept;

    kept = 0;
    for (size_t i = 0; i < regions->misuses.count; i++) {
        struct kept_misuse *misuse = &regions->misuses.items[i];
        take(&misuse->count, i < before->misuses.count ? before->misuses.items[i].count : 0);
        if (misuse->count)
            regions->misuses.items[kept++] = *misuse;
        else
            kept_misuse_deinit(misuse);
    }
    regions->misuses.count = kept;
}

static void subtract_transfers(struct kept_site *site, const struct kept_site *before)
{
    size_t kept = 0;
    for (size_t i = 0; i < site->transfers.count; i++) {
        struct kept_transfer transfer = site->transfers.items[i];
        if (i < before->transfers.count) {
            take(&transfer.operations, before->transfers.items[i].operations);
            take(&transfer.bytes, before->transfers.items[i].bytes);
        }
        if (transfer.operations)
            site->transfers.items[kept++] = transfer;
    }
    site->transfers.count = kept;
}

static void subtract_site(struct site_figures *now, const struct site_figures *before)
{
    if (!before->calls)
        return;
    take(&now->calls, before->calls - before->open);
    take(&now->sent, before->sent);
    take(&now->received, before->received);
    take(&now->total_ns, before->total_ns);
    take(&now->untimed_calls, before->untimed_calls);
    take(&now->slowed_calls, before->slowed_calls);
    take(&now->slowed_ns, before->slowed_ns);
    struct extremes extremes = extremes_since((struct extremes){now->min_ns, now->max_ns},
                                              (struct extremes){before->min_ns, before->max_ns},
                                              now->calls, now->total_ns);
    now->min_ns = extremes.min_ns;
    now->max_ns = extremes.max_ns;
}

void cell_subtract_sites(struct kept_sites *sites, const struct kept_sites *before,
                         uint64_t start_ns)
{
    for (size_t i = 0; i < MIN_OF(sites->sites.count, before->sites.count); i++) {
        subtract_site(&sites->sites.items[i].figures, &before->sites.items[i].figures);
        subtract_transfers(&sites->sites.items[i], &before->sites.items[i]);
    }
    if (sites->rank.started_ns)
        sites->rank.started_ns = MAX_OF(sites->rank.started_ns, start_ns);
}
