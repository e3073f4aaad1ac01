// Threads that write the same cache line, and atomic operations.
#include <math.h>

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/wording.h"

#define LEAST_FACTOR 0.05
#define UNSHARED_SLACK 1.2 // over its account, for a loop that shares nothing

static bool is_atomic(const struct data_flow *flow)
{
    return flow->operations[0] == TIMED_ATOMIC || flow->operations[1] == TIMED_ATOMIC;
}

static double shared_writes(const struct access *access)
{
    const struct profile_access *seen = access->seen;
    return access->sharing
               ? (seen->falsely_shared + seen->truly_shared) / seen->watched * seen->executions
               : 0;
}

static const struct access *most_shared(const struct spot *spot)
{
    const struct access *most = NULL;
    array_for_each (access, &spot->accesses)
        if (shared_writes(*access) > (most ? shared_writes(most) : 0))
            most = *access;
    return most;
}

// What the spot would take if no other thread were near, and its atomics were plain operations.
static double seconds_alone(const struct spot *spot, bool keeps_atomics)
{
    struct parts parts = spot->account.parts;
    const struct core_model *model = spot->model;
    if (model && model->obstacles[OBSTACLE_ATOMIC] && !keeps_atomics) {
        double cycles = 2 * fmax(model->limits[CORE_ISSUE], 1);
        parts.core = fmin(parts.core, cycles * spot->account.cycle_seconds);
        parts.branches = 0;
    }
    return UNSHARED_SLACK * parts_total(&parts);
}

// The rest of the measured time is blamed on moving the cache line between cores, up to what so
// many transfers could take.
static double gain_of(const struct spot *spot, double writes, bool keeps_atomics)
{
    const double slowest_transfer_seconds = 200e-9;
    double saved = spot->seconds - seconds_alone(spot, keeps_atomics);
    return fmin(fmin(saved, writes * slowest_transfer_seconds) / spot->seconds, 1 - LEAST_FACTOR);
}

static const char *advice_on_contention(const struct spot *spot)
{
    return build_has(&spot->build, "-fopenmp")
               ? "Give each thread a copy of its own and combine them at the end, as a reduction "
                 "clause does; a floating-point sum then rounds differently."
               : "Give each thread a copy of its own, and combine them once at the end.";
}

static double offer_false_sharing(const struct spot *spot, const struct access *shared)
{
    profile_id location = spot_location_at(spot, shared->seen->location, shared->seen->address);
    double gain = gain_of(spot, shared_writes(shared), true);
    spot_offer(
        spot,
        (struct cause){
            .kind = "false_sharing",
            .headline = "False sharing",
            .evidence = spot_format(
                spot,
                "threads write different bytes of one cache line%s%sis shared so on %.0f%% of "
                "these writes",
                wording_at_line(spot, spot->analysis->profile->locations.items[location].line),
                wording_object(spot, shared),
                100 * fmin(shared->seen->falsely_shared / shared->seen->watched, 1)),
            .advice =
                spot_format(spot, "Work in a local variable and store it once at the end, or %s.",
                            spot->build.language == LANGUAGE_FORTRAN
                                ? "pad each thread's part to 128 bytes"
                                : "give each thread's part its own lines with alignas(128)"),
            .location = location,
            .gain = gain,
        });
    return gain;
}

// An atomic update of a floating-point number is a short loop that tries until it succeeds. The
// loop around it loads the variable first, and waits for the same line.
static const struct spot *spot_around_retries(const struct spot *spot, const spot_list *spots)
{
    const double few_trips = 4;
    array_for_each (other, spots)
        if (spot->loop && spot->code.trips < few_trips && other->loop &&
            other->loop == spot->loop->parent && other->account.is_known)
            return other;
    return NULL;
}

static double offer_contention(const struct spot *spot, const struct access *shared,
                               const spot_list *spots)
{
    const struct core_instruction *atomic =
        spot->model ? spot->model->obstacles[OBSTACLE_ATOMIC] : NULL;
    if (!shared && !atomic)
        return 0;
    profile_id location =
        atomic ? spot_location_of(spot, atomic)
               : spot_location_at(spot, shared->seen->location, shared->seen->address);
    const char *at = wording_at_line(spot, spot->analysis->profile->locations.items[location].line);
    double gain = 0;
    if (spot->account.is_known && shared)
        gain = gain_of(spot, shared_writes(shared), false);
    else if (!spot->account.is_known || account_is_core_bound(spot))
        gain = (1 - 4 * LEAST_FACTOR) * spot_sampled_share(spot, is_atomic);
    struct cause cause = {
        .kind = "contention",
        .headline = shared ? "Contended variable" : "Atomic operation",
        .evidence = shared ? spot_format(spot, "threads keep writing the same variable%s%s",
                                         atomic ? " with an atomic operation" : "", at)
                           : spot_format(spot, "%s waits for an atomic operation%s",
                                         wording_each(spot), at),
        .advice = advice_on_contention(spot),
        .location = location,
        .gain = gain,
    };
    spot_offer(spot, cause);
    const struct spot *around = atomic && shared ? spot_around_retries(spot, spots) : NULL;
    if (around) {
        cause.gain = gain_of(around, shared_writes(shared), false);
        spot_offer(around, cause);
    }
    return gain;
}

bool cause_sharing(const struct spot *spot, const spot_list *spots)
{
    const double plainly = 0.3;
    const struct access *shared = spot->account.is_known ? most_shared(spot) : NULL;
    if (shared && shared->sharing == SHARING_FALSE)
        return offer_false_sharing(spot, shared) > plainly;
    return offer_contention(spot, shared, spots) > plainly;
}
