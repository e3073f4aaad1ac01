#include "analysis/bounds.h"

#include <math.h>

#include "analysis/analysis.h"

// Real code, on a machine that it shares, stays well below a roof that bounds it.
#define NEAR_ARITHMETIC 0.4
#define NEAR_BANDWIDTH 0.3
#define NEAR_LOAD_UNITS 0.6
// In the time of these, a core could start that many FMAs.
#define DIVIDE_COST 8.0
#define SQRT_COST 12.0

const struct roof *bounds_fastest(const roof_list *roofs, const char *name)
{
    const struct roof *best = NULL;
    array_for_each (roof, roofs)
        if (strcmp(roof->name, name) == 0 && (!best || roof->one_core > best->one_core))
            best = roof;
    return best;
}

// Of the widest vectors that have no more than `bits`. A CPU without FMA has its plain rate for
// both.
static double arithmetic_rate(const struct roofline *roofline, const char *precision, unsigned bits,
                              bool fma)
{
    double rate = NAN;
    array_for_each (roof, roofline->roofs)
        if (strcmp(roof->name, precision) == 0 && roof->vector_bits <= bits && (fma || !roof->fma))
            rate = fmax(rate, roofline_rate(roofline, roof));
    return rate;
}

static double own_peak_of(const struct roofline *roofline, const struct roofline_point *point)
{
    static const struct {
        const char *quantity;
        unsigned bits;
    } widths[] = {{"flops_scalar", 64}, {"flops_128", 128}, {"flops_256", 256}, {"flops_512", 512}};
    const struct subject *subject = point->subject;
    double flops = (double)point->flops.value, seconds = 0, placed = 0;
    double fused = fmin(1, 2 * subject_value(subject, "fma_operations") / flops);
    double slow = (DIVIDE_COST * subject_value(subject, "divide_operations") +
                   SQRT_COST * subject_value(subject, "sqrt_operations")) /
                  flops;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        double count = subject_value(subject, widths[i].quantity);
        double fma_rate = arithmetic_rate(roofline, point->precision, widths[i].bits, true);
        double plain_rate = arithmetic_rate(roofline, point->precision, widths[i].bits, false);
        // The divider works beside the other units.
        seconds += count * fmax(fused / fma_rate + (1 - fused) / plain_rate, 2 * slow / fma_rate);
        placed += count;
    }
    return placed > flops / 2 ? fmin(placed / seconds, point->peak) : point->peak;
}

// A roof is the best that a kernel of ours reached. Code that does better, as it can where the
// roofs were measured on a busy machine, shows that the machine's limit is at least its own rate.
static double reached(const struct roofline_point *point, double limit)
{
    return limit < point->flop_rate ? point->flop_rate : limit;
}

static void find_limits(const struct roofline *roofline, struct roofline_point *point)
{
    for (enum traffic_level level = 0; level < TRAFFIC_LEVELS; level++) {
        struct level_traffic *traffic = &point->levels[level];
        traffic->roof =
            roofline->roofs ? bounds_fastest(roofline->roofs, traffic_level_name(level)) : NULL;
        traffic->limit = NAN;
        if (traffic->roof && reading_is_present(traffic->bytes))
            traffic->limit =
                reached(point, (double)point->flops.value / (double)traffic->bytes.value *
                                   roofline_rate(roofline, traffic->roof));
    }
}

// L1 serves a number of accesses, however narrow; its roof was measured with the widest.
static double limit_of_accesses(const struct roofline *roofline, const struct roofline_point *point)
{
    unsigned widest_bits = 0;
    array_for_each (roof, roofline->roofs)
        widest_bits = MAX_OF(widest_bits, roof->vector_bits);
    double accesses =
        subject_value(point->subject, "loads") + subject_value(point->subject, "stores");
    const struct level_traffic *first = &point->levels[TRAFFIC_L1];
    // A string instruction counts an access for each element, and moves whole lines.
    if (accesses > subject_value(point->subject, "instructions"))
        return first->limit;
    double use = fmin(1, (double)first->bytes.value / (accesses * widest_bits / 8));
    return reached(point, first->limit * use);
}

// The level beyond L1 whose traffic takes the longest, or NULL if none is known.
static const struct level_traffic *tightest_level(const struct roofline_point *point)
{
    const struct level_traffic *tightest = NULL;
    for (enum traffic_level level = TRAFFIC_L2; level < TRAFFIC_LEVELS; level++) {
        const struct level_traffic *traffic = &point->levels[level];
        if (!isnan(traffic->limit) && (!tightest || traffic->limit <= tightest->limit))
            tightest = traffic;
    }
    return tightest;
}

static bool knows_every_level(const struct roofline_point *point)
{
    for (enum traffic_level level = 0; level < TRAFFIC_LEVELS; level++)
        if (point->levels[level].roof && isnan(point->levels[level].limit))
            return false;
    return !isnan(point->levels[TRAFFIC_L1].limit);
}

// `others` is the lowest roof that is not of a level beyond L1.
static void bind_to_level(struct roofline_point *point, const struct level_traffic *level,
                          double others)
{
    point->bound = level->roof->cache_bytes ? BOUND_CACHE : BOUND_MEMORY;
    point->level = level->roof;
    point->limit = level->limit;
    point->next_limit = others;
    for (const struct level_traffic *nearer = &point->levels[TRAFFIC_L2]; nearer < level; nearer++)
        point->next_limit = fmin(point->next_limit, nearer->limit);
}

void bounds_judge(const struct analysis *analysis, struct roofline_point *point)
{
    const struct roofline *roofline = &analysis->roofline;
    const struct roof *peak =
        roofline->roofs ? bounds_fastest(roofline->roofs, point->precision) : NULL;
    point->peak = point->own_peak = point->limit = point->next_limit = NAN;
    find_limits(roofline, point);
    // The rates of a full simulation are those of the simulator.
    if (!peak || analysis->simulation.is_full)
        return;
    point->peak = reached(point, roofline_rate(roofline, peak));
    point->own_peak = reached(point, own_peak_of(roofline, point));
    const struct level_traffic *first = &point->levels[TRAFFIC_L1], *far = tightest_level(point);
    double of_accesses = limit_of_accesses(roofline, point);
    double of_core = fmin(point->own_peak, of_accesses);

    bool is_near_far = far && point->flop_rate >= NEAR_BANDWIDTH * far->limit;
    bool is_near_first =
        of_accesses < point->own_peak && point->flop_rate >= NEAR_LOAD_UNITS * of_accesses;
    bool is_near_peak = point->flop_rate >= NEAR_ARITHMETIC * point->own_peak;
    // A roof of the core's own comes first only if it is both lower and near.
    if (is_near_far && (far->limit < of_core || !(is_near_first || is_near_peak))) {
        bind_to_level(point, far, of_core);
    } else if (is_near_first) {
        point->bound = BOUND_CACHE;
        point->level = first->roof;
        point->limit = of_accesses;
        point->next_limit = fmin(fmin(first->limit, point->peak), far ? far->limit : NAN);
    } else if (is_near_peak) {
        point->bound = BOUND_COMPUTE;
        point->limit = point->own_peak;
        point->next_limit = fmin(fmin(first->limit, point->peak), far ? far->limit : NAN);
    } else if (knows_every_level(point)) {
        point->bound = BOUND_LATENCY;
        point->limit = point->next_limit = fmin(of_core, far ? far->limit : NAN);
    }
}
