// The simulation looks up the data object of only a sample of an access's uses and misses; each
// such look-up is a sighting. Every count of the access is divided among the objects in proportion
// to their sightings of the same kind, and the error bound grows with the sampling error of the
// share.
#include "collect/objects/shares.h"

#include <math.h>

#include "base/cleanup.h"

// A long burst sees fifty times as much as a short one, but it too is only one moment of the run.
static const double WEIGHT_OF_LONG_BURST = 0.02;

struct division {
    const struct ledger_sightings *records;
    size_t count;
    const struct ledger_sightings *unknown; // the one among them for unknown data, or NULL
    double *claims;                         // for each, its share of that one's sightings
};

static double sum_of(const uint64_t *sightings, enum sighting_kind first, enum sighting_kind last)
{
    double sum = 0;
    for (enum sighting_kind kind = first; kind <= last; kind++)
        sum += (double)sightings[kind];
    return sum;
}

static double seen_in_detail(const struct ledger_sightings *record)
{
    return sum_of(record->sightings.seen, SIGHTING_USE, SIGHTING_L1_MISS);
}

// Only some of a busy allocator's blocks are followed, and the others show as unknown data. Those
// that are followed say how much of that to expect. If chance can explain the rest, they get it
// all. The outer caches see too few lines to tell, and are used only if nothing else was seen.
static void claim_unknown_data(const struct division *division)
{
    const double spread = 0.25, deviations = 3;
    enum sighting_kind last =
        seen_in_detail(division->unknown) > 0 ? SIGHTING_L1_MISS : SIGHTING_L2_MISS;
    double unknown = sum_of(division->unknown->sightings.seen, SIGHTING_USE, last);
    double implied = 0, heaviest = 0;
    for (size_t i = 0; i < division->count; i++) {
        const struct ledger_sightings *record = &division->records[i];
        implied += division->claims[i] = sum_of(record->sightings.implied, SIGHTING_USE, last);
        heaviest = MAX_OF(heaviest, division->claims[i] > 0 ? (double)record->heaviest : 0);
    }
    bool is_all = unknown <= implied * (1 + spread) + deviations * sqrt(heaviest * unknown);
    for (size_t i = 0; i < division->count && implied > 0; i++)
        division->claims[i] /= is_all ? implied : unknown;
}

// The long bursts tell best how often an object misses the outer caches, and the many short ones
// how much of the run uses it.
static double weighed(const struct ledger_sightings *record, enum sighting_kind kind)
{
    const uint64_t *seen = record->sightings.seen;
    double in_short = (double)seen[SIGHTING_IN_SHORT_BURST];
    double in_long = (double)seen[SIGHTING_IN_LONG_BURST];
    if (kind < SIGHTING_L2_MISS || !(in_long > 0))
        return (double)seen[kind];
    return (double)seen[kind] * (in_short + WEIGHT_OF_LONG_BURST * in_long) / (in_short + in_long);
}

// Gives a share for each record and one for unknown data, and returns the number of sightings.
static double divide_by(const struct division *division, enum sighting_kind kind, double *shares)
{
    double unknown = division->unknown ? weighed(division->unknown, kind) : 0;
    double all = unknown, seen = 0;
    shares[division->count] = unknown;
    for (size_t i = 0; i < division->count; i++) {
        const struct ledger_sightings *record = &division->records[i];
        double own = record->object.kind == DATA_UNKNOWN ? 0 : weighed(record, kind);
        shares[i] = own + division->claims[i] * unknown;
        shares[division->count] -= division->claims[i] * unknown;
        all += own;
        seen += (double)record->sightings.seen[kind];
    }
    for (size_t i = 0; i <= division->count; i++)
        shares[i] = all > 0 ? shares[i] / all : i == division->count;
    if (shares[division->count] < 1e-9)
        shares[division->count] = 0;
    return seen;
}

// Without sightings of that kind, those of the nearest level stand in: an inner one if there is
// one.
static double divide(const struct division *division, enum sighting_kind wanted, double *shares)
{
    double seen = 0;
    for (int step = 0; step < SIGHTING_KINDS && !(seen > 0); step++) {
        int kind = step <= (int)wanted ? (int)wanted - step : step;
        seen = divide_by(division, (enum sighting_kind)kind, shares);
    }
    return seen;
}

// Relative to the access's count. An object that only some bursts met may have had a larger or a
// smaller part of the time between them.
static double doubt_of(double share, double seen, const struct ledger_sightings *record,
                       uint64_t bursts)
{
    double variance = MAX_OF(share * (1 - share), 0) / MAX_OF(seen, 1);
    if (record && record->bursts && record->bursts < bursts)
        variance += share * share * (1 / (double)record->bursts - 1 / (double)bursts);
    return 2 * sqrt(variance);
}

static const struct divided {
    enum simulated_quantity quantity;
    enum sighting_kind kind;
} divided[] = {
    {SIMULATED_L1_MISSES, SIGHTING_L1_MISS},
    {SIMULATED_L2_MISSES, SIGHTING_L2_MISS},
    {SIMULATED_LAST_MISSES, SIGHTING_LAST_MISS},
    {SIMULATED_HALF_LAST_MISSES, SIGHTING_LAST_MISS},
    {SIMULATED_WRITTEN_BYTES, SIGHTING_WRITE_BACK},
    {SIMULATED_TLB_MISSES, SIGHTING_TLB_MISS},
};

// Only short bursts simulate L1 and the TLB, so an object that none of them met has no such counts.
static void note_coverage(const struct access_estimate *access,
                          const struct ledger_sightings *record, struct simulated_sum *part)
{
    bool lacks_detail = record && access->bursts && !(seen_in_detail(record) > 0);
    for (const struct divided *row = divided; row < divided + COUNT_OF(divided); row++) {
        struct simulated_part *count = &part->of[row->quantity];
        if (access->sum.of[row->quantity].covered > 0 &&
            (row->kind >= SIGHTING_L2_MISS || !lacks_detail || count->value > 0))
            count->covered = part->accesses;
    }
}

void shares_divide(const struct access_estimate *access, const struct ledger_sightings *records,
                   size_t count, struct simulated_sum *parts)
{
    CLEANUP_FREE double *claims = memory_zeroed(count + 1, sizeof *claims);
    CLEANUP_FREE double *shares = memory_zeroed(count + 1, sizeof *shares);
    struct division division = {.records = records, .count = count, .claims = claims};
    for (size_t i = 0; i < count; i++)
        division.unknown = records[i].object.kind == DATA_UNKNOWN ? &records[i] : division.unknown;
    if (division.unknown)
        claim_unknown_data(&division);
    divide(&division, SIGHTING_USE, shares);
    for (size_t i = 0; i <= count; i++)
        parts[i] = (struct simulated_sum){.accesses = access->sum.accesses * shares[i]};
    for (const struct divided *row = divided; row < divided + COUNT_OF(divided); row++) {
        const struct simulated_part *all = &access->sum.of[row->quantity];
        double seen = divide(&division, row->kind, shares);
        for (size_t i = 0; i <= count; i++) {
            double doubt =
                doubt_of(shares[i], seen, i < count ? &records[i] : NULL, access->bursts);
            struct simulated_part *part = &parts[i].of[row->quantity];
            part->value = all->value * shares[i];
            part->bound = all->bound * shares[i] + all->value * doubt;
            // What was seen to miss was used, though no use of it may have been seen.
            if (shares[i] > 0)
                parts[i].accesses = MAX_OF(parts[i].accesses, 1);
        }
    }
    for (size_t i = 0; i <= count; i++)
        note_coverage(access, i < count ? &records[i] : NULL, &parts[i]);
}
