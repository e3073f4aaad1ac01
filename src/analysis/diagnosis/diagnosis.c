#include "analysis/diagnosis/diagnosis.h"

#include "analysis/diagnosis/causes.h"
#include "analysis/diagnosis/causes_in_scripts.h"
#include "analysis/diagnosis/outside.h"
#include "base/cleanup.h"
#include "base/clock.h"

#define LEAST_GAIN 0.03 // of the run's work

void diagnosis_offer(struct diagnosis *diagnosis, const struct loop *loop, struct finding finding)
{
    finding.loop = loop ? (profile_id)(loop - diagnosis->analysis->loops.by_id) : 0;
    *array_push(&diagnosis->offers) = (struct offer){.loop = loop, .finding = finding};
}

const struct loop *loop_around_location(const struct analysis *analysis, profile_id location)
{
    const struct profile_location *place = &analysis->profile->locations.items[location];
    const struct loop *innermost = NULL;
    for (const struct loop *item = analysis->loops.first_of_functions[place->function]; item;
         item = item->next_of_function) {
        const struct profile_loop *loop = item->source;
        if (!place->line || loop->file != place->file || place->line < loop->line ||
            place->line > loop->last_line)
            continue;
        if (!innermost || (COMPARE(loop->line, innermost->source->line)
                               ?: COMPARE(loop->level, innermost->source->level)) > 0)
            innermost = item;
    }
    return innermost;
}

static int compare_offers(const void *first, const void *second)
{
    const struct offer *a = first, *b = second;
    return COMPARE(b->finding.seconds, a->finding.seconds)
               ?: strcmp(a->finding.kind, b->finding.kind)
                  ?: COMPARE(a->finding.line, b->finding.line);
}

static bool is_same_spot(const struct offer *a, const struct offer *b)
{
    return (a->loop && a->loop == b->loop) || (a->spot && a->spot == b->spot);
}

static bool is_same_line(const struct offer *a, const struct offer *b)
{
    return a->finding.line && a->finding.file == b->finding.file &&
           a->finding.line == b->finding.line;
}

// A cause that has worked out its own speedup did so for its own seconds, so the share of the run
// that is saved grows with them. Any other speedup is worked out later.
static void add_gain(struct finding *sum, const struct finding *more)
{
    if (sum->speedup > 0 && sum->seconds > 0)
        sum->speedup =
            findings_speedup((1 - 1 / sum->speedup) * (sum->seconds + more->seconds), sum->seconds);
    sum->seconds += more->seconds;
    sum->at_stake_seconds += more->at_stake_seconds;
}

// An offer gives way to a better one for its spot or its line. If one change mends both, as a flag
// does, or as mending a line does that was compiled into two loops, their gains add up.
static void weigh_against_better(struct offer *first, struct offer *offer)
{
    for (const struct offer *better = first; better < offer; better++)
        offer->is_dropped |= is_same_spot(better, offer);
    for (struct offer *better = first; better < offer && !offer->is_dropped; better++) {
        bool is_same_kind = strcmp(better->finding.kind, offer->finding.kind) == 0;
        bool is_same_change = is_same_kind && offer->change && better->change == offer->change;
        if (better->is_dropped || !(is_same_change || is_same_line(better, offer)))
            continue;
        offer->is_dropped = true;
        if (is_same_kind)
            add_gain(&better->finding, &offer->finding);
    }
}

static void choose(struct diagnosis *diagnosis)
{
    struct analysis *analysis = diagnosis->analysis;
    double least = LEAST_GAIN * (seconds_from_ns(times_work_ns(&analysis->run.times)) -
                                 script_seconds_translating(analysis));
    array_sort(&diagnosis->offers, compare_offers);
    array_for_each (offer, &diagnosis->offers)
        weigh_against_better(diagnosis->offers.items, offer);
    array_for_each (offer, &diagnosis->offers) {
        struct finding *finding = &offer->finding;
        if (!(finding->seconds >= least) || offer->is_dropped) {
            finding_deinit(finding);
            continue;
        }
        if (!finding->message)
            finding->message = arena_format(
                &analysis->arena, "%s in %s: %s.", finding->headline,
                analysis->profile->functions.items[finding->function].name, finding->evidence);
        *array_push(&analysis->findings) = *finding;
    }
}

static void give_verdicts(const struct diagnosis *diagnosis, const spot_list *spots)
{
    array_for_each (spot, spots) {
        bool has_offer = false;
        array_for_each (offer, &diagnosis->offers)
            has_offer |= offer->loop == spot->loop &&
                         (offer->spot || 4 * offer->finding.seconds > spot->whole_seconds);
        // A loop whose time is mostly the kernel's, as for page faults, gets no verdict on its
        // code.
        if (spot->loop && !has_offer &&
            2 * spot->whole_seconds > seconds_from_ns(times_work_ns(&spot->loop->row.self)))
            verdict_give(spot);
    }
}

void diagnosis_build(struct analysis *analysis)
{
    struct diagnosis diagnosis = {
        .analysis = analysis,
        .calibration = profile_whole_calibration(analysis->profile),
        .kernel_seconds =
            arena_zeroed(&analysis->arena, analysis->profile->loops.count, sizeof(double)),
    };

    outside_find(&diagnosis);
    script_causes_find(&diagnosis);
    CLEANUP(core_index_deinit) struct core_index index;
    core_index_init(&index, analysis);
    CLEANUP(sources_deinit) struct sources sources = {.profile = analysis->profile};
    CLEANUP(spots_deinit) spot_list spots = spots_find(&diagnosis, &index, &sources);
    causes_find(&spots);
    choose(&diagnosis);
    give_verdicts(&diagnosis, &spots);
    array_for_each (spot, &spots)
        if (spot->loop && spot->account.is_known)
            account_give_to_loop(spot);
    array_deinit(&diagnosis.offers);
}
