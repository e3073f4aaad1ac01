// Loops whose arithmetic is the limit, and which wider vectors would speed up.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"

// From 256 bits to 512, many CPUs lower their clock, and each unaligned access spans two lines.
#define LEAST_FACTOR_OF_512 0.62
#define X87_FACTOR 0.33
#define LEAST_GAIN 0.25 // of the loop's time; below it, a compiler may well decline

// The obstacles up to OBSTACLE_GATHER take another algorithm or data layout to remove, so no advice
// on vectors is given for a loop that has one.
static bool is_ruled_out(const struct spot *spot)
{
    if (!spot->loop || !spot->model)
        return true;
    for (enum obstacle_kind kind = 0; kind <= OBSTACLE_GATHER; kind++)
        if (spot->model->obstacles[kind])
            return true;
    return spot->model->obstacles[OBSTACLE_STRIDE] && !spot->model->is_floating_point;
}

static unsigned width_of_build(const struct spot *spot)
{
    if (spot->model->vector_bits == 512 || build_has(&spot->build, "-mprefer-vector-width=512"))
        return CORE_VECTORS_512;
    return build_targets_avx(&spot->build) ? CORE_VECTORS_256 : CORE_VECTORS_128;
}

double vectors_factor(const struct spot *spot, unsigned changes)
{
    if (is_ruled_out(spot))
        return 1;
    return core_model_cycles(spot->model, changes | width_of_build(spot)) / spot->model->cycles;
}

bool vectors_wait_for_errno(const struct spot *spot)
{
    return !is_ruled_out(spot) && spot->model->obstacles[OBSTACLE_ERRNO] &&
           !spot->model->obstacles[OBSTACLE_BRANCH] && build_vectorizes(&spot->build) &&
           spot->model->divisions.count == 1;
}

struct hindrance {
    const char *evidence;
    const char *advice;
};

static struct hindrance hindrance_of(const struct spot *spot, enum obstacle_kind kind)
{
    struct arena *arena = &spot->analysis->arena;
    const struct build *build = &spot->build;
    const char *at = wording_at_line(spot, spot_line_of(spot, spot->model->obstacles[kind]));
    switch (kind) {
    case OBSTACLE_STRIDE:
        return (struct hindrance){
            spot_format(spot, "an access%s skips elements", at),
            "Lay the data out so that the loop reads neighbouring elements, with an array for "
            "each field."};
    case OBSTACLE_BRANCH:
        return (struct hindrance){spot_format(spot, "a branch%s depends on the data", at),
                                  spot_format(spot,
                                              "Compute both sides and select the result, under %s.",
                                              build_simd_directive(build, "", arena))};
    case OBSTACLE_ALIAS:
        return (struct hindrance){
            spot_format(spot, "a store may overlap what is loaded%s", at),
            spot_format(spot,
                        "If the arrays never overlap, %s, and copy values that do not change into "
                        "local variables.",
                        build_no_alias_advice(build))};
    case OBSTACLE_ERRNO:
        return (struct hindrance){spot_format(spot, "the square root%s may have to set errno", at),
                                  "Build with -fno-math-errno, which changes no result but errno."};
    default:
        return (struct hindrance){
            spot_format(spot, "the compiler must keep the order of the reduction%s", at),
            spot_format(spot, "Allow another order with %s; that changes the rounding.",
                        build_simd_directive(build, " reduction(...)", arena))};
    }
}

static const char *rounding_remark(const struct spot *spot, const char *flags)
{
    return strstr(flags, "-march") && spot->model->fusable > 0 ? "; FMA may change the last digit"
                                                               : "";
}

static void offer_scalar(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    const struct build *build = &spot->build;
    const char *evidence = spot_format(
        spot, "arithmetic is its limit, and it works on one element where the CPU can do %u",
        model->widest_bits / model->element_bits);
    const char *advice = "";
    for (enum obstacle_kind kind = OBSTACLE_STRIDE; kind < OBSTACLE_KINDS; kind++) {
        if (!model->obstacles[kind])
            continue;
        struct hindrance hindrance = hindrance_of(spot, kind);
        evidence = spot_format(spot, "%s; %s", evidence, hindrance.evidence);
        advice = spot_format(spot, "%s%s ", advice, hindrance.advice);
    }
    const char *flags = build_missing_vector_flags(build, &spot->analysis->arena);
    bool needs_only_flags = *flags && !*advice;
    if (*flags)
        advice =
            spot_format(spot, "%sBuild with%s%s. ", advice, flags, rounding_remark(spot, flags));
    else if (!*advice)
        advice = spot_format(spot,
                             "If its iterations are independent, say so with %s; or, if the arrays "
                             "never overlap, %s. ",
                             build_simd_directive(build, "", &spot->analysis->arena),
                             build_no_alias_advice(build));
    unsigned width = MAX_OF(width_of_build(spot), (unsigned)CORE_VECTORS_256);
    double gain =
        account_gain_in_core(spot, core_model_cycles(model, width | CORE_WITH_FMA) / model->cycles);
    spot_offer(spot, (struct cause){
                         .kind = "scalar_loop",
                         .headline = "Scalar loop",
                         .evidence = evidence,
                         .advice = spot_format(spot, "%s%s tells what still stops the compiler.",
                                               advice, build_remarks_flag(build)),
                         .gain = gain >= LEAST_GAIN ? gain : 0,
                         .change = needs_only_flags ? spot_module(spot) : NULL,
                     });
}

static void offer_wider(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    bool asks_for_512 =
        model->widest_bits == 512 && !build_has(&spot->build, "-mprefer-vector-width=512");
    const char *flags =
        spot_format(spot, "%s%s", build_targets_avx(&spot->build) ? "" : " -march=native",
                    asks_for_512 ? " -mprefer-vector-width=512" : "");
    if (!*flags || spot->build.is_generated)
        return;
    double at_256 = core_model_cycles(model, CORE_VECTORS_256 | CORE_WITH_FMA);
    double widest = core_model_cycles(model, CORE_WIDEST_VECTORS | CORE_WITH_FMA);
    if (model->vector_bits == 256)
        at_256 = model->cycles;
    double gain =
        account_gain_in_core(spot, fmax(widest, LEAST_FACTOR_OF_512 * at_256) / model->cycles);
    spot_offer(
        spot,
        (struct cause){
            .kind = "narrow_vectors",
            .headline = "Narrow vectors",
            .evidence = spot_format(
                spot,
                "arithmetic is its limit, and it has %u-bit vectors where the CPU has %u-bit ones",
                model->vector_bits, model->widest_bits),
            .advice = spot_format(spot, "Build with%s%s.", flags, rounding_remark(spot, flags)),
            .gain = gain >= LEAST_GAIN ? gain : 0,
            .change = spot_module(spot),
        });
}

// The model does not time x87 code, which is slow enough to be the limit wherever it is most of
// the arithmetic.
static void offer_double(const struct spot *spot)
{
    const struct subject *counts = &spot->loop->row.subject;
    const struct parts *parts = &spot->account.parts;
    if (!(subject_value(counts, "flops_x87") > subject_value(counts, "flops") / 2) ||
        parts->core < parts_total(parts) / 2)
        return;
    spot_offer(spot,
               (struct cause){
                   .kind = "scalar_loop",
                   .headline = "Scalar loop",
                   .evidence = "its arithmetic is in extended precision, which has no vector form",
                   .advice = spot_format(
                       spot, "Use %s if its 16 digits are enough; that changes the results.",
                       spot->build.language == LANGUAGE_FORTRAN ? "real(8)" : "double"),
                   .gain = 1 - X87_FACTOR,
               });
}

void cause_vectors(const struct spot *spot)
{
    if (spot->loop && !spot->model && spot->account.is_known)
        offer_double(spot);
    if (!spot->model || is_ruled_out(spot) || !account_is_core_bound(spot))
        return;
    if (!spot->model->vector_bits)
        offer_scalar(spot);
    else if (spot->model->vector_bits < spot->model->widest_bits)
        offer_wider(spot);
}
