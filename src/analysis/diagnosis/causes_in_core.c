// Causes that lie in the core: an unoptimised build, the divider, and chains.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"

#define UNOPTIMIZED_FACTOR 0.2 // the model sees only a part of what a compiler does
#define INLINED_FACTOR 0.1     // for a small function, which optimisation inlines
#define MOST_INTERLEAVED 4.0   // recurrences, which is what a person would write out
#define SLOWED_BY_DIVISION \
    1.3 // the least by which divisions slow a spot that they are the cause in
// What is left of the divider's time if an estimate and a step of Newton's method stand in for it.
#define ESTIMATE_FACTOR 0.62

enum {
    SMALL_FUNCTION = 40, // instructions
    FEWEST_INSTANCES = 4,
    MOST_LINKS_NAMED = 4,
};

// Without counts there is no account, and the caller has seen from the samples that the core is
// the limit.
static double gain_of(const struct spot *spot, double factor)
{
    return spot->account.is_known ? account_gain_in_core(spot, factor) : 1 - sqrt(factor);
}

static double factor_of(const struct spot *spot, unsigned changes)
{
    return core_model_cycles(spot->model, changes) / spot->model->cycles;
}

bool cause_unoptimized(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    bool by_flags = build_is_unoptimized(&spot->build);
    // The flags may be unknown, or differ between the units of a module.
    bool may_be =
        !spot->build.is_generated && (!spot->build.has_flags || spot->build.unit_count > 1);
    if (!by_flags && !(may_be && model && model->looks_unoptimized))
        return false;
    if (model && model->stack_accesses == 0)
        return false;

    double factor =
        model ? fmin(factor_of(spot, CORE_OPTIMIZED), UNOPTIMIZED_FACTOR) : UNOPTIMIZED_FACTOR;
    if (model && !spot->loop && model->instructions < SMALL_FUNCTION)
        factor = INLINED_FACTOR;
    const char *evidence = by_flags ? "it was compiled without optimisation"
                                    : "its variables live on the stack, as at -O0";
    if (model)
        evidence =
            spot_format(spot, "%s, and %.0f of the %.0f instructions of %s use the stack", evidence,
                        model->stack_accesses, model->instructions, wording_each(spot));
    // Such code is slower than its model, through calls and stalls that optimisation removes too.
    struct parts before = spot->account.parts;
    before.core = fmax(before.core, spot->seconds - 2 * (parts_total(&before) - before.core));
    struct parts after = before;
    after.core *= factor;
    double gain = 1 - parts_total(&after) / parts_total(&before);
    spot_offer(spot, (struct cause){
                         .kind = "unoptimized",
                         .headline = "Unoptimised code",
                         .evidence = evidence,
                         .advice = "Build it with -O2 or -O3, which -g can stay beside.",
                         .gain = gain,
                         .change = spot_module(spot),
                     });
    return true;
}

static bool divides(const struct data_flow *flow)
{
    enum timed_operation operation = flow->operations[0];
    return operation == TIMED_DIVIDE_32 || operation == TIMED_DIVIDE_64 ||
           (operation >= TIMED_DIVIDE_SINGLE && operation <= TIMED_SQRT_DOUBLE);
}

static bool waits_on_nothing_but_the_core(const struct spot *spot)
{
    array_for_each (instruction, &spot->code.instructions) {
        struct data_flow flow;
        if (instruction->place == CORE_OWN &&
            (!core_decode(&spot->code, instruction, &flow) ||
             (flow.memory.loads && flow.memory.base != FLOW_NONE &&
              flow.memory.base != FLOW_STACK_POINTER)))
            return false;
    }
    return true;
}

static const char *advice_on_division(const struct spot *spot, const struct core_division *division)
{
    bool is_fortran = spot->build.language == LANGUAGE_FORTRAN;
    if (division->is_integer && division->is_invariant)
        return spot_format(
            spot,
            "Keep a counter that wraps, or compare and subtract, in place of %s; or make the "
            "divisor a constant or a power of two.",
            is_fortran ? "mod and /" : "% and /");
    if (division->is_integer)
        return "Divide less often: keep quotients that are used again, step them by adding, or "
               "use 32-bit operands.";
    if (division->is_invariant)
        return "Work out the reciprocal once, before the loop, and multiply by it; that may "
               "change the last digit.";
    if (division->is_sqrt)
        return "Compare squares in place of roots, take each root once, and multiply by its "
               "reciprocal where it divides.";
    return "Divide once and multiply by the reciprocal, keep the reciprocals of values that are "
           "used again, or bring quotients over one denominator; that may change the last digit.";
}

// Divisions by a constant of the loop all go, and the others can be joined into one. A lone one
// can only be vectorised or estimated.
static double factor_of_division(const struct spot *spot, bool *by_vectors)
{
    const struct core_model *model = spot->model;
    const struct core_division *costliest = &model->divisions.items[0];
    double without_any = factor_of(spot, CORE_WITHOUT_DIVISION | CORE_WITHOUT_SQRT);
    double factor = factor_of(spot, CORE_WITHOUT_INVARIANT_DIVISION);
    if (costliest->is_invariant)
        return factor;
    double kept = model->divisions.count > 1 || !model->vector_bits ? 0.4 : ESTIMATE_FACTOR;
    factor = fmin(factor, fmax(without_any, kept));
    double vectorised = vectors_factor(spot, 0);
    *by_vectors = !model->vector_bits && vectorised < 0.75;
    return *by_vectors ? fmin(factor, vectorised) : factor;
}

static const struct core_division *division_of_link(const struct core_model *model,
                                                    const struct chain_link *link)
{
    array_for_each (division, &model->divisions)
        if (division->instruction == link->instruction)
            return division;
    return NULL;
}

// Whether the loop waits for a recurrence that needs all of its divisions and roots. Their number
// does not matter, since a compiler may have unrolled it. One that divides by a value from outside
// does not need to: the reciprocal could be worked out beside the chain.
static bool divides_in_recurrence(const struct core_model *model)
{
    if (model->limit != CORE_CHAIN || model->chain.nature != CHAIN_RECURRENCE)
        return false;
    array_for_each (link, &model->chain.links) {
        const struct core_division *division = division_of_link(model, link);
        if (division && (division->is_integer || !division->needs_chain))
            return false;
    }
    return true;
}

bool cause_division(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    if (!model || !model->divisions.count ||
        factor_of(spot, CORE_WITHOUT_DIVISION | CORE_WITHOUT_SQRT) * SLOWED_BY_DIVISION > 1)
        return false;
    if (spot->account.is_known
            ? !account_is_core_bound(spot) || vectors_wait_for_errno(spot)
            : spot_sampled_share(spot, divides) < 0.5 && !waits_on_nothing_but_the_core(spot))
        return false;
    const struct core_division *division = &model->divisions.items[0];
    if (divides_in_recurrence(model))
        return false;

    bool by_vectors = false;
    double factor = factor_of_division(spot, &by_vectors);
    const char *what = division->is_sqrt      ? "square root"
                       : division->is_integer ? "integer division"
                                              : "division";
    const char *advice = advice_on_division(spot, division);
    if (by_vectors) {
        const char *flags = spot_format(
            spot, "%s%s", build_missing_vector_flags(&spot->build, &spot->analysis->arena),
            model->obstacles[OBSTACLE_ERRNO] ? " -fno-math-errno" : "");
        advice = spot_format(spot, "%s Vectors would do several at once%s%s.", advice,
                             *flags ? ": build with" : "", flags);
    }
    double without = model->cycles * factor_of(spot, CORE_WITHOUT_DIVISION | CORE_WITHOUT_SQRT);
    spot_offer(
        spot,
        (struct cause){
            .kind = "division",
            .headline = division->is_sqrt ? "Slow square root" : "Slow division",
            .evidence = spot_format(
                spot, "%s waits for the %s%s%s%s, and takes %.1f cycles where the rest needs %.1f",
                wording_each(spot), what,
                wording_at_line(spot, spot_line_of(spot, division->instruction)),
                division->is_invariant ? ", whose divisor does not change in the loop" : "",
                model->divisions.count > 1
                    ? spot_format(spot, " (one of %zu)", model->divisions.count)
                    : "",
                model->cycles, without),
            .advice = advice,
            .location = spot_location_of(spot, division->instruction),
            .gain = gain_of(spot, factor),
        });
    return true;
}

static const struct chain_link *slowest_link(const struct core_chain *chain)
{
    const struct chain_link *slowest = chain->links.items;
    array_for_each (link, &chain->links)
        slowest = link->cycles > slowest->cycles ? link : slowest;
    return slowest;
}

const char *chain_in_words(const struct spot *spot)
{
    const struct core_chain *chain = &spot->model->chain;
    const char *links = "";
    for (size_t i = 0; i < MIN_OF(chain->links.count, (size_t)MOST_LINKS_NAMED); i++)
        links = spot_format(spot, "%s%s%s", links, i ? ", " : "", chain->links.items[i].operation);
    return spot_format(spot, "each iteration waits %.0f cycles for the one before (%s%s%s)",
                       chain->cycles, links,
                       chain->links.count > MOST_LINKS_NAMED ? " and more" : "",
                       wording_at_line(spot, spot_line_of(spot, slowest_link(chain)->instruction)));
}

static void offer_chain(const struct spot *spot, const char *advice, double factor)
{
    spot_offer(spot, (struct cause){
                         .kind = "dependency_chain",
                         .headline = "Chain of dependent operations",
                         .evidence = chain_in_words(spot),
                         .advice = advice,
                         .location =
                             spot_location_of(spot, slowest_link(&spot->model->chain)->instruction),
                         .gain = gain_of(spot, factor),
                     });
}

static void offer_reduction(const struct spot *spot)
{
    const struct core_chain *chain = &spot->model->chain;
    const char *directive =
        build_simd_directive(&spot->build, " reduction(...)", &spot->analysis->arena);
    const char *advice = spot_format(
        spot, "%s several partial results and combine them after the loop%s%s.",
        chain->passes_memory
            ? "The result is stored and loaded again each time: keep it in a local variable. "
              "Then keep"
            : "Keep",
        spot->model->vector_bits ? ""
                                 : spot_format(spot, ", or let the compiler with %s", directive),
        chain->is_floating_point ? "; that changes the rounding" : "");
    double split = factor_of(spot, CORE_SPLIT_REDUCTIONS);
    offer_chain(spot, advice, fmin(split, vectors_factor(spot, CORE_SPLIT_REDUCTIONS)));
}

static struct data_flow flow_of(const struct core_code *code,
                                const struct core_instruction *instruction)
{
    struct data_flow flow;
    bool is_known = core_decode(code, instruction, &flow);
    return is_known ? flow : (struct data_flow){0};
}

// Whether the loop around starts the recurrence from the value at which it last ended. The
// registers that hold that value are followed from the inner loop's end round to its start.
static bool continues_in(const struct spot *spot, const struct core_code *outer)
{
    const uint64_t values = ~(FLOW_BIT(FLOW_FLAGS) | FLOW_BIT(FLOW_MEMORY));
    uint64_t read = 0, derived = 0;
    array_for_each (link, &spot->model->chain.links) {
        struct data_flow flow = flow_of(&spot->code, link->instruction);
        read |= flow.reads;
        derived |= flow.writes & values;
    }
    uint64_t of_chain = read & derived, last = 0;
    array_for_each (instruction, &spot->code.instructions)
        last = instruction->place == CORE_OWN ? instruction->address : last;
    for (int after = 1; after >= 0; after--) {
        array_for_each (instruction, &outer->instructions) {
            if (instruction->place != CORE_OWN || (instruction->address > last) != after)
                continue;
            struct data_flow flow = flow_of(outer, instruction);
            derived =
                flow.reads & derived ? derived | (flow.writes & values) : derived & ~flow.writes;
        }
    }
    return of_chain && (derived & of_chain) == of_chain;
}

// One recurrence cannot be shortened. Those of a loop around it can run side by side, unless that
// loop carries a recurrence too, or is the outermost and so probably the steps of time.
static bool has_independent_instances(const struct spot *spot)
{
    if (spot->around.count < (spot_outer_loop(spot) ? 1U : 2U))
        return false;
    const struct loop *outer = spot->around.items[0];
    if (outer->iterations < FEWEST_INSTANCES * outer->entries)
        return false;
    struct core_code code = core_code_of_loop(spot->index, outer->versions.items[0]->compiled);
    struct core_model *model = core_model_create(&code, spot->diagnosis->calibration);
    bool is_independent = model && model->chain.nature != CHAIN_RECURRENCE &&
                          !(outer == spot->loop->parent && continues_in(spot, &code));
    core_model_destroy(model);
    core_code_deinit(&code);
    return is_independent;
}

// Any division that is still wanted then runs beside the chain, at the divider's full rate.
static void offer_fraction(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    double dividing = 0;
    array_for_each (link, &model->chain.links)
        dividing += division_of_link(model, link) ? link->cycles : 0;
    double factor = fmax(factor_of(spot, CORE_WITHOUT_CHAINS),
                         (model->chain.cycles - dividing) / model->cycles);
    spot_offer(spot,
               (struct cause){
                   .kind = "division",
                   .headline = "Chain of divisions",
                   .evidence = spot_format(spot, "%s, and the divisions take %.0f of them",
                                           chain_in_words(spot), dividing),
                   .advice =
                       "Carry the value as a numerator and a denominator, which need only sums and "
                       "products, and divide only where the quotient is used. Rescale both before "
                       "they overflow; that changes the rounding.",
                   .location = spot_location_of(spot, slowest_link(&model->chain)->instruction),
                   .gain = gain_of(spot, factor),
               });
}

bool cause_chain(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    if (!model || !spot->loop || model->limit != CORE_CHAIN || !model->chain.links.count ||
        !(spot->account.is_known ? account_is_core_bound(spot)
                                 : waits_on_nothing_but_the_core(spot)))
        return false;
    enum chain_nature nature = model->chain.nature;
    if (nature == CHAIN_REDUCTION || nature == CHAIN_MEMORY) {
        offer_reduction(spot);
    } else if (nature == CHAIN_RECURRENCE && has_independent_instances(spot)) {
        offer_chain(spot,
                    spot_format(spot,
                                "If the iterations of the loop%s are independent, work on four of "
                                "them at once in this loop, or make that loop the inner one.",
                                wording_at_line(spot, spot->around.items[0]->row.line)),
                    fmax(factor_of(spot, CORE_WITHOUT_CHAINS), 1 / MOST_INTERLEAVED));
    } else if (nature == CHAIN_RECURRENCE && model->chain.is_fractional) {
        offer_fraction(spot);
    }
    return true;
}
