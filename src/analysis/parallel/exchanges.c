#include "analysis/parallel/exchanges.h"

#include "analysis/analysis.h"
#include "analysis/parallel/communication.h"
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

// A put or get may only start a transfer. Its time is then in a flush that follows each call.
static uint64_t time_with_flush(const struct parallel *parallel, const struct site *site)
{
    const struct site *next = NULL;
    array_for_each (other, &parallel->sites)
        if (other->function == site->function && other->line > site->line &&
            (!next || other->line < next->line))
            next = other;
    bool flushes = next && strcmp(next->class, "sync") == 0 && next->sums.calls == site->sums.calls;
    return site->sums.ns + (flushes ? next->sums.ns : 0);
}

static const char *evidence_of(struct analysis *analysis, uint64_t ns, const char *operation)
{
    return arena_format(&analysis->arena,
                        "each rank calls %s for all the others in turn, which takes %.0f%% of "
                        "the time",
                        operation, 100 * parallel_share(analysis->parallel, ns, 0));
}

void exchanges_find(struct analysis *analysis)
{
    const struct parallel *parallel = analysis->parallel;
    double ranks = (double)parallel->team.rank_count;
    if (ranks < FEWEST_RANKS)
        return;
    array_for_each (site, &parallel->sites) {
        uint64_t ns = time_with_flush(parallel, site);
        if (!(parallel_share(parallel, ns, site->traits) >= LEAST_SHARE_OF_TIME) ||
            site->traits & CLASS_COLLECTIVE ||
            (double)count_pairs(analysis->profile, site) <
                LEAST_SHARE_OF_PAIRS * ranks * (ranks - 1))
            continue;
        const char *located = code_in_words(&analysis->arena, analysis->profile, site->operation,
                                            site->file, site->line);
        *array_push(&analysis->findings) = (struct finding){
            .kind = "all_to_all",
            .headline = "All-to-all of single transfers",
            .evidence = evidence_of(analysis, ns, site->operation),
            .message = arena_format(&analysis->arena, "All-to-all of single transfers: %s.",
                                    evidence_of(analysis, ns, located)),
            .advice = "Use the runtime's own all-to-all, or start all transfers before waiting "
                      "for any, each rank beginning with another peer.",
            .function = site->function,
            .file = site->file,
            .line = site->line,
            .seconds = AVOIDABLE_COMMUNICATION * seconds_from_ns(ns),
            .at_stake_seconds = seconds_from_ns(ns),
            .is_of_operation = true,
        };
    }
}
