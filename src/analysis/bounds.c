#include "analysis/bounds.h"

#include <math.h>

#include "analysis/analysis.h"

// Real code, on a machine that it shares, stays well below a roof that bounds it.
#define NEAR_ARITHMETIC 0.4
#define NEAR_BANDWIDTH 0.3
#define NEAR_LOAD_UNITS 0.6
#define NARROW 0.75              // of the widest accesses
#define STREAMING_BYTES 3.25     // for each instruction: a scalar triad has 3.4
#define STALLED_INSTRUCTIONS 0.8 // in a cycle
#define SCALAR_FLOPS_OF_A_CYCLE 4
// Sampled times and roofs are both a little uncertain.
#define OVERSHOOT 1.15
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

// Whether anything rules out that the point's bytes came from beyond this cache.
static bool stays_within(const struct analysis *analysis, const struct roofline_point *point,
                         const struct roof *cache, const struct roof *next)
{
    double resident = 1024 * subject_value(&analysis->run.subject, "max_rss_kb");
    if (analysis->profile->processes.count > 2)
        resident *= analysis->roofline.busy_cores;
    if (resident > 0 && resident <= (double)cache->cache_bytes)
        return true;
    double bytes = (double)point->core_bytes.value;
    if (!next->cache_bytes && (reading_is_present(point->dram_bytes) ||
                               memory_most_dram_bytes(&analysis->memory) < bytes / 4))
        return true;
    return bytes / point->seconds > OVERSHOOT * roofline_rate(&analysis->roofline, next);
}

struct ceiling {
    const struct roof *level;
    double flop_rate; // that its bandwidth allows
    double nearer;    // that the level before it allows
};

// L1 serves a number of accesses, however narrow; its roof was measured with the widest.
static struct ceiling first_level(const struct roofline *roofline,
                                  const struct roofline_point *point)
{
    struct ceiling ceiling = {NULL, NAN, NAN};
    unsigned widest_bits = 0;
    array_for_each (roof, roofline->roofs) {
        widest_bits = MAX_OF(widest_bits, roof->vector_bits);
        if (strcmp(roof->name, "L1") == 0)
            ceiling.level = roof;
    }
    if (!ceiling.level || !reading_is_present(point->core_bytes))
        return (struct ceiling){NULL, NAN, NAN};
    double accesses =
        subject_value(point->subject, "loads") + subject_value(point->subject, "stores");
    double bytes = (double)point->core_bytes.value;
    double work = (double)point->flops.value * roofline_rate(roofline, ceiling.level);
    ceiling.flop_rate = work / fmax(bytes, accesses * widest_bits / 8);
    ceiling.nearer = work / bytes;
    return ceiling;
}

// A core's bytes do not tell where they came from: this is the farthest level that they can have.
static struct ceiling farthest_level(const struct analysis *analysis,
                                     const struct roofline_point *point)
{
    struct ceiling ceiling = {NULL, NAN, NAN};
    array_for_each (roof, analysis->roofline.roofs) {
        if (roof->vector_bits || !reading_is_present(point->core_bytes))
            continue;
        if (ceiling.level && stays_within(analysis, point, ceiling.level, roof))
            break;
        double intensity = (double)(point->flops.value / point->core_bytes.value);
        ceiling = (struct ceiling){roof, intensity * roofline_rate(&analysis->roofline, roof),
                                   ceiling.flop_rate};
    }
    return ceiling;
}

static struct ceiling controllers_level(const struct roofline *roofline,
                                        const struct roofline_point *point, double nearer)
{
    const struct roof *roof = bounds_fastest(roofline->roofs, ROOF_OF_MEMORY);
    if (!roof || !reading_is_present(point->dram_bytes))
        return (struct ceiling){NULL, NAN, NAN};
    return (struct ceiling){roof, point->intensity * roofline_rate(roofline, roof), nearer};
}

static bool is_near(const struct roofline_point *point, struct ceiling ceiling, double share)
{
    return point->flop_rate >= share * ceiling.flop_rate && ceiling.flop_rate < point->own_peak;
}

// Code that is busy with other instructions can load from L1 at just the rate that memory has.
static bool may_wait_for_data(const struct roofline *roofline, const struct roofline_point *point)
{
    double instructions = subject_value(point->subject, "instructions");
    double hertz = arithmetic_rate(roofline, "dp", 64, true) / SCALAR_FLOPS_OF_A_CYCLE;
    return point->core_bytes.value >= STREAMING_BYTES * instructions ||
           instructions < STALLED_INSTRUCTIONS * hertz * point->seconds;
}

static void bind_to_level(struct roofline_point *point, struct ceiling ceiling, double arithmetic)
{
    point->bound = ceiling.level->cache_bytes ? BOUND_CACHE : BOUND_MEMORY;
    point->level = ceiling.level;
    point->limit = ceiling.flop_rate;
    point->next_limit = fmin(ceiling.nearer, arithmetic);
}

void bounds_judge(const struct analysis *analysis, struct roofline_point *point)
{
    const struct roofline *roofline = &analysis->roofline;
    const struct roof *peak =
        roofline->roofs ? bounds_fastest(roofline->roofs, point->precision) : NULL;
    point->peak = point->own_peak = point->limit = point->next_limit = NAN;
    if (!peak)
        return;
    point->peak = roofline_rate(roofline, peak);
    point->own_peak = own_peak_of(roofline, point);
    struct ceiling first = first_level(roofline, point), far = farthest_level(analysis, point);
    struct ceiling dram = controllers_level(roofline, point, far.flop_rate);

    // What was measured comes before what is inferred.
    if (is_near(point, dram, NEAR_BANDWIDTH)) {
        bind_to_level(point, dram, point->own_peak);
    } else if (is_near(point, first, NEAR_LOAD_UNITS) &&
               (first.level == far.level || first.flop_rate < NARROW * first.nearer)) {
        bind_to_level(point, first, point->peak);
    } else if (point->flop_rate >= NEAR_ARITHMETIC * point->own_peak) {
        point->bound = BOUND_COMPUTE;
        point->limit = point->own_peak;
        point->next_limit = fmin(point->peak, first.nearer);
    } else if (is_near(point, far, NEAR_BANDWIDTH) && may_wait_for_data(roofline, point)) {
        bind_to_level(point, far, fmin(point->own_peak, first.flop_rate));
    } else if (!isnan(point->intensity)) {
        point->bound = BOUND_LATENCY;
        point->limit = fmin(fmin(point->own_peak, first.flop_rate), dram.flop_rate);
        if (may_wait_for_data(roofline, point))
            point->limit = fmin(point->limit, far.flop_rate);
        point->next_limit = point->limit;
    }
}
