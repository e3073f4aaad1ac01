#include "analysis/parallel/exchanges.h"

#include "analysis/analysis.h"
#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"

#define LEAST_SHARE_OF_TIME 0.05
#define LEAST_SHARE_OF_PAIRS 0.9

enum {
    FEWEST_RANKS = 8 // among fewer, every rank is every other's neighbour
};

static size_t count_pairs(const struct profile *profile, const struct site *site)
{
    CLEANUP_FREE bool *is_part = memory_zeroed(profile->sites.count, sizeof *is_part);
    array_for_each (row, &site->rows)
        is_part[(*row)->site] = true;
    CLEANUP(map_deinit) struct map pairs = {0};
    array_for_each (transfer, &profile->transfers)
        if (is_part[transfer->site] &&
            transfer->peer_rank != profile->processes.items[transfer->process].rank)
            map_insert(&pairs, (uint64_t)transfer->process << 32 | (uint32_t)transfer->peer_rank,
                       NULL);
    return pairs.count;
}

static const char *evidence_of(struct analysis *analysis, const struct site *site,
                               const char *operation)
{
    return arena_format(&analysis->arena,
                        "each rank calls %s for all the others in turn, which takes %.0f%% of "
                        "the time",
                        operation, 100 * parallel_share(analysis->parallel, site->sums.ns, 0));
}

void exchanges_find(struct analysis *analysis)
{
    const struct parallel *parallel = analysis->parallel;
    double ranks = (double)parallel->team.rank_count;
    if (ranks < FEWEST_RANKS)
        return;
    array_for_each (site, &parallel->sites) {
        if (!(parallel_share(parallel, site->sums.ns, site->traits) >= LEAST_SHARE_OF_TIME) ||
            site->traits & CLASS_COLLECTIVE ||
            (double)count_pairs(analysis->profile, site) <
                LEAST_SHARE_OF_PAIRS * ranks * (ranks - 1))
            continue;
        const char *located = code_in_words(&analysis->arena, analysis->profile, site->operation,
                                            site->file, site->line);
        *array_push(&analysis->findings) = (struct finding){
            .kind = "all_to_all",
            .headline = "All-to-all of single transfers",
            .evidence = evidence_of(analysis, site, site->operation),
            .message = arena_format(&analysis->arena, "All-to-all of single transfers: %s.",
                                    evidence_of(analysis, site, located)),
            .advice = "Use the runtime's own all-to-all, or start all transfers before waiting "
                      "for any, each rank beginning with another peer.",
            .function = site->function,
            .file = site->file,
            .line = site->line,
            .seconds = seconds_from_ns(site->sums.ns),
        };
    }
}
