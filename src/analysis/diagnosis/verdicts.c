// Says of a hot loop that has no finding why there is nothing to gain, or that no cause was found.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"

static struct loop_verdict verdict_on_core(const struct spot *spot)
{
    const struct core_model *model = spot->model;
    double measured = spot->seconds / spot->account.cycle_seconds;
    if (model->limit == CORE_CHAIN && model->chain.links.count &&
        model->chain.nature >= CHAIN_RECURRENCE)
        return (struct loop_verdict){
            "serial", spot_format(spot, "It is serial by nature: %s.", chain_in_words(spot))};
    if (model->limit == CORE_UNITS && model->vector_bits == model->widest_bits &&
        model->busiest >= TIMED_ADD && model->busiest <= TIMED_ADD_AND_MULTIPLY)
        return (struct loop_verdict){
            "at_peak",
            spot_format(spot,
                        "It runs at the arithmetic peak, with %u-bit vectors; only fewer "
                        "operations or more cores would gain.",
                        model->vector_bits)};
    return (struct loop_verdict){
        "at_core_limit",
        spot_format(spot,
                    "Its %.0f instructions are the limit: they need %.1f of the %.1f cycles of "
                    "an iteration, so only less work would gain much.",
                    model->instructions, fmin(model->cycles, measured), measured)};
}

static const char *why_no_account(const struct spot *spot)
{
    if (spot->iterations > 0)
        return "No cause could be established: the machine was not calibrated.";
    if (loop_is_partial(spot->loop))
        return "No cause could be established: only a part of its iterations was counted.";
    return "No cause could be established from samples alone: run with --counters=exact.";
}

static struct loop_verdict verdict_of(const struct spot *spot)
{
    // The most by which a loop that streams can be slower than the calibration's best kernel.
    const double stream_allowance = 3;
    const struct account *account = &spot->account;
    if (!account->is_known)
        return (struct loop_verdict){"unknown", why_no_account(spot)};
    if (streams_are_the_limit(spot) && stream_allowance * account->parts.streams >= spot->seconds)
        return (struct loop_verdict){
            "at_bandwidth",
            spot_format(spot,
                        "It runs at the speed of %s, %.3g GB/s a thread; only smaller data, or "
                        "more work on it in each pass, would gain.",
                        wording_level(account->stream_level),
                        account->streamed_bytes / spot->seconds / 1e9)};
    if (spot->model && account_is_core_bound(spot) && 2 * account->parts.core >= spot->seconds)
        return verdict_on_core(spot);
    if (!reading_is_present(subject_reading(&spot->loop->row.subject, "llc_misses")))
        return (struct loop_verdict){
            "unknown", spot->analysis->simulation.is_sampled
                           ? "No cause could be established: the core is not its limit, and no "
                             "burst of simulation covered it. A longer run has more."
                           : "No cause could be established: the core is not its limit. Run with "
                             "--simulate=sampled to see its misses."};
    return (struct loop_verdict){
        "unknown",
        spot_format(spot,
                    "No cause could be established: an iteration takes %.1f cycles, of which "
                    "its instructions explain %.1f, and no one change would save much.",
                    spot->seconds / account->cycle_seconds,
                    fmin(account->parts.core, spot->seconds) / account->cycle_seconds)};
}

void verdict_give(const struct spot *spot)
{
    spot->loop->verdict = verdict_of(spot);
}
