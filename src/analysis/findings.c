#include "analysis/findings.h"

#include "analysis/analysis.h"
#include "base/clock.h"

// An interpreter or a parser meets the odd FLOP; even unoptimised arithmetic has more than this.
#define NUMERICAL_SHARE 0.05
// A divider takes a new division every 4 cycles or so and a square root every 6, and in each cycle
// a core can start about 4 other instructions.
#define DIVIDE_COST 16.0
#define SQRT_COST 24.0

enum {
    HOT_PERCENT = 5, // of the run's work
    HOT_SAMPLES = 5,
};

static double count(const struct loop *loop, const char *name)
{
    return subject_value(&loop->row.subject, name);
}

static bool find_division(const struct loop *loop, struct arena *arena, struct finding *finding)
{
    double divides = count(loop, "divide_operations"), roots = count(loop, "sqrt_operations");
    double operations = count(loop, "flops") - count(loop, "fma_operations");
    double lanes = operations / count(loop, "fp_instructions");
    double others = count(loop, "instructions") - (divides + roots) / lanes;
    if (!((DIVIDE_COST * divides + SQRT_COST * roots) / lanes > others))
        return false;

    const char *what = "divisions and square roots";
    finding->headline = "Loop bound by division and square root";
    finding->advice = "Compute each quotient or root once and reuse it, multiply by a reciprocal, "
                      "and compare squares in place of roots.";
    if (roots < divides / 10) {
        what = "divisions";
        finding->headline = "Loop bound by division";
        finding->advice = "Multiply by a reciprocal that is computed outside the loop, or bring "
                          "the quotients over one denominator.";
    } else if (divides < roots / 10) {
        what = "square roots";
        finding->headline = "Loop bound by square root";
        finding->advice = "Compare squares in place of roots, or take one root of a product; "
                          "-fno-math-errno lets the compiler vectorise the rest.";
    }
    finding->kind = "division";
    finding->evidence = arena_format(arena, "%.0f%% of its FLOPs are %s",
                                     100 * (divides + roots) / count(loop, "flops"), what);
    return true;
}

static bool is_scalar(const struct loop *loop)
{
    return count(loop, "vector_instructions") < count(loop, "fp_instructions") / 3;
}

static bool find_scalar(const struct loop *loop, struct arena *arena, struct finding *finding)
{
    if (!is_scalar(loop))
        return false;
    double share = 1 - count(loop, "vector_instructions") / count(loop, "fp_instructions");
    bool single = count(loop, "flops_sp") > count(loop, "flops") / 2;
    finding->kind = "scalar_loop";
    finding->headline = "Scalar loop";
    finding->evidence = arena_format(arena, "%.0f%% of its arithmetic is scalar", 100 * share);
    finding->advice = "Build it with -O3 -march=native; -fopt-info-vec-missed tells what stops the "
                      "compiler (aliasing, a call, a sum that needs '#pragma omp simd reduction').";
    if (count(loop, "flops_x87") > count(loop, "flops") / 2)
        finding->advice = "x87 arithmetic has no vector form: use double in place of long double.";
    else if (loop->vector_bits)
        finding->evidence =
            arena_format(arena, "%s; the CPU can do %u %s at once", finding->evidence,
                         loop->vector_bits / (single ? 32 : 64), single ? "floats" : "doubles");
    return true;
}

static bool find_narrow(const struct loop *loop, struct arena *arena, struct finding *finding)
{
    double flops_128 = count(loop, "flops_128"), flops_256 = count(loop, "flops_256");
    unsigned bits = flops_256 > flops_128 ? 256 : 128;
    double widest = count(loop, "flops_512") + (loop->vector_bits == 256 ? flops_256 : 0);
    // A loop that has the widest vectors too was built for them, and the rest is its remainder.
    if (is_scalar(loop) || bits >= loop->vector_bits || widest > count(loop, "flops") / 10 ||
        flops_128 + flops_256 < count(loop, "flops") / 2)
        return false;
    finding->kind = "narrow_vectors";
    finding->headline = "Loop with narrow vectors";
    finding->evidence = arena_format(arena, "%u-bit vectors, where the CPU has %u-bit ones", bits,
                                     loop->vector_bits);
    finding->advice = loop->vector_bits == 512
                          ? "Build it with -march=native -mprefer-vector-width=512."
                          : "Build it with -march=native, or use a build made for this CPU.";
    return true;
}

static void examine(struct analysis *analysis, const struct loop *loop)
{
    static bool (*const rules[])(const struct loop *, struct arena *,
                                 struct finding *) = {find_division, find_scalar, find_narrow};
    if (!(count(loop, "fp_instructions") > NUMERICAL_SHARE * count(loop, "instructions")))
        return;
    const struct profile_location *busiest = &analysis->profile->locations.items[loop->busiest];
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct finding finding = {
            .function = busiest->function,
            .file = busiest->file,
            .line = busiest->line,
            .seconds = seconds_from_ns(times_work_ns(&loop->row.self)),
        };
        if (!rules[i](loop, &analysis->arena, &finding))
            continue;
        finding.message = arena_format(&analysis->arena, "%s in %s: %s.", finding.headline,
                                       analysis->profile->functions.items[finding.function].name,
                                       finding.evidence);
        array_for_each (rank, &loop->ranks)
            *array_push(&finding.ranks) = *rank;
        *array_push(&analysis->findings) = finding;
    }
}

void findings_build(struct analysis *analysis)
{
    uint64_t threshold_ns = times_work_ns(&analysis->run.times) / 100 * HOT_PERCENT;
    array_for_each (loop, &analysis->loops.all) {
        const struct times *self = &(*loop)->row.self;
        if (self->samples >= HOT_SAMPLES && times_work_ns(self) >= threshold_ns)
            examine(analysis, *loop);
    }
}
