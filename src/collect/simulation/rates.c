#include "collect/simulation/rates.h"

#include <math.h>

#include "base/macros.h"
#include "simulate/reuse_stack.h"
#include "simulate/setup.h"

// The detailed bursts must show this many times the filter's misses to prove conflicts.
static const double CONFLICT_FACTOR = 1.25;
// Cold bursts are used only where they have seen this many times as much as the warm ones.
static const double COLD_FACTOR = 8;
static const double UNCHECKED_WEIGHT = 0.05;

// Bursts that saw no event may have passed over about three. Code that they hardly saw would add up
// to a bound that says nothing, so it is taken to be no worse than one event in a thousand.
static double chance_of(uint64_t count, double executions, double step)
{
    return MAX_OF(2 * sqrt(step * (double)count) / executions, MIN_OF(3 * step / executions, 1e-3));
}

// The bound is a 95% interval from the spread between bursts, and the chance of a rare event.
// `step` is how much one observed event counts for.
static struct rate rate_of(struct observed_count count, uint64_t executions, uint64_t bursts,
                           double step)
{
    if (!executions)
        return (struct rate){0};
    double n = (double)executions, value = (double)count.sum / n;
    double chance = chance_of(count.sum, n, step);
    if (bursts < 2)
        return (struct rate){true, value, MAX_OF(chance, value / 2)};
    double degrees = (double)bursts - 1;
    double spread = MAX_OF((double)count.squares / OBSERVED_SQUARE_UNIT / n - value * value, 0);
    return (struct rate){true, value, MAX_OF(chance, (2 + 3 / degrees) * sqrt(spread / degrees))};
}

// For a count that goes with another, and is about as uncertain.
static struct rate rate_beside(uint64_t count, uint64_t executions, struct rate other, double step)
{
    double value = (double)count / (double)executions;
    double bound = other.value > 0 ? value * other.bound / other.value
                                   : chance_of(count, (double)executions, step);
    return (struct rate){true, value, bound};
}

static void take_detailed(struct simulated_rates *rates, const struct observed_in_detail *seen)
{
    if (!seen->executions)
        return;
    struct rate *of = rates->of;
    of[SIMULATED_L1_MISSES] = rate_of(seen->l1_misses, seen->executions, seen->bursts, 1);
    of[SIMULATED_L2_MISSES] = rate_of(seen->l2_misses, seen->executions, seen->bursts, 1);
    of[SIMULATED_LAST_MISSES] = rate_of(seen->last_misses, seen->executions, seen->bursts, 1);
    of[SIMULATED_TLB_MISSES] = rate_of(seen->tlb_misses, seen->executions, seen->bursts, 1);
    of[SIMULATED_WRITTEN_BYTES] =
        rate_beside(seen->written_bytes, seen->executions, of[SIMULATED_LAST_MISSES], LINE_BYTES);
}

static struct simulated_rates filtered_rates(const struct observed_by_filter *seen)
{
    struct simulated_rates rates = {0};
    if (!seen->executions)
        return rates;
    struct rate last = rate_of(seen->last_misses, seen->executions, seen->bursts, FILTER_RATIO);
    last.bound += (double)seen->guessed_misses / (double)seen->executions;
    rates.of[SIMULATED_L2_MISSES] =
        rate_of(seen->l2_misses, seen->executions, seen->bursts, FILTER_RATIO);
    rates.of[SIMULATED_LAST_MISSES] = last;
    rates.of[SIMULATED_HALF_LAST_MISSES] = rate_beside(
        seen->last_misses.sum + seen->half_cache_misses, seen->executions, last, FILTER_RATIO);
    rates.of[SIMULATED_WRITTEN_BYTES] =
        rate_beside(seen->written_bytes, seen->executions, last, FILTER_RATIO * LINE_BYTES);
    return rates;
}

// The filter's caches have no sets, and so no conflicts. The detailed bursts' have, but those count
// only the misses that a cold start cannot explain. So the larger of the two is right.
static bool prefer_filtered(struct rate *detailed, struct rate filtered)
{
    bool is_better = filtered.is_known && detailed->value <= CONFLICT_FACTOR * filtered.value;
    if (is_better)
        *detailed = filtered;
    return is_better;
}

static bool is_guessed(const struct observed_access *access)
{
    return (double)access->filtered[BURST_COLD].executions >
           COLD_FACTOR * (double)access->filtered[BURST_WARM].executions;
}

static double last_misses_of(const struct observed_by_filter *seen, double times)
{
    return seen->executions ? times * (double)seen->last_misses.sum / (double)seen->executions : 0;
}

void cold_check_add(struct cold_check *check, const struct observed_access *access, double times)
{
    double guessed = last_misses_of(&access->filtered[BURST_COLD], times);
    if (is_guessed(access)) {
        check->unchecked += guessed;
    } else if (access->filtered[BURST_COLD].executions) {
        check->guessed += guessed;
        check->measured += last_misses_of(&access->filtered[BURST_WARM], times);
    }
}

// A check of a small part of the program says little of the rest.
static void correct_guesses(struct simulated_rates *rates, const struct cold_check *check)
{
    double doubt = UNCHECKED_WEIGHT * check->unchecked;
    if (!(check->measured < check->guessed))
        return;
    double factor = (check->measured + doubt) / (check->guessed + doubt);
    rates->of[SIMULATED_LAST_MISSES].value *= factor;
    rates->of[SIMULATED_WRITTEN_BYTES].value *= factor;
}

struct simulated_rates rates_of_access(const struct observed_access *access,
                                       const struct cold_check *check, bool is_full)
{
    struct simulated_rates rates = {0};
    struct rate *of = rates.of;
    take_detailed(&rates, &access->detailed);
    struct simulated_rates filtered =
        filtered_rates(&access->filtered[is_guessed(access) ? BURST_COLD : BURST_WARM]);
    if (is_guessed(access))
        correct_guesses(&filtered, check);
    struct rate l2 = filtered.of[SIMULATED_L2_MISSES];
    if (is_full || !prefer_filtered(&of[SIMULATED_L2_MISSES], l2))
        rates.l2_conflicts = l2.is_known && of[SIMULATED_L2_MISSES].value > l2.value
                                 ? 1 - l2.value / of[SIMULATED_L2_MISSES].value
                                 : 0;
    if (!is_full && prefer_filtered(&of[SIMULATED_LAST_MISSES], filtered.of[SIMULATED_LAST_MISSES]))
        of[SIMULATED_WRITTEN_BYTES] = filtered.of[SIMULATED_WRITTEN_BYTES];
    of[SIMULATED_HALF_LAST_MISSES] = filtered.of[SIMULATED_HALF_LAST_MISSES];
    of[SIMULATED_HALF_LAST_MISSES].value =
        MAX_OF(of[SIMULATED_HALF_LAST_MISSES].value, of[SIMULATED_LAST_MISSES].value);
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES && is_full; quantity++)
        of[quantity].bound = 0;
    return rates;
}

struct simulated_rates rates_of_branch(const struct observed_branch *branch, bool is_full)
{
    struct simulated_rates rates = {0};
    struct rate *rate = &rates.of[SIMULATED_MISPREDICTIONS];
    *rate = rate_of(branch->mispredictions, branch->predictions, branch->bursts, 1);
    rate->bound = is_full ? 0 : rate->bound;
    return rates;
}
