#include "analysis/diagnosis/diagnosis.h"

#include "analysis/diagnosis/outside.h"
#include "base/clock.h"

#define LEAST_GAIN 0.03 // of the run's work

static bool is_same_spot(const struct offer *a, const struct offer *b)
{
    if (a->loop && a->loop == b->loop)
        return true;
    return a->finding.line && a->finding.file == b->finding.file &&
           a->finding.line == b->finding.line;
}

void diagnosis_offer(struct diagnosis *diagnosis, const struct loop *loop, struct finding finding)
{
    *array_push(&diagnosis->offers) = (struct offer){loop, finding};
}

static int compare_offers(const void *first, const void *second)
{
    const struct offer *a = first, *b = second;
    return COMPARE(b->finding.seconds, a->finding.seconds)
               ?: strcmp(a->finding.kind, b->finding.kind)
                  ?: COMPARE(a->finding.line, b->finding.line);
}

static bool is_best_of_its_spot(const struct diagnosis *diagnosis, const struct offer *offer)
{
    for (const struct offer *better = diagnosis->offers.items; better < offer; better++)
        if (is_same_spot(better, offer))
            return false;
    return true;
}

static void choose(struct diagnosis *diagnosis)
{
    struct analysis *analysis = diagnosis->analysis;
    double least = LEAST_GAIN * seconds_from_ns(times_work_ns(&analysis->run.times));
    array_sort(&diagnosis->offers, compare_offers);
    array_for_each (offer, &diagnosis->offers) {
        struct finding *finding = &offer->finding;
        if (!(finding->seconds >= least) || !is_best_of_its_spot(diagnosis, offer)) {
            array_deinit(&finding->ranks);
            array_deinit(&finding->threads);
            continue;
        }
        if (!finding->message)
            finding->message = arena_format(
                &analysis->arena, "%s in %s: %s.", finding->headline,
                analysis->profile->functions.items[finding->function].name, finding->evidence);
        *array_push(&analysis->findings) = *finding;
    }
}

void diagnosis_build(struct analysis *analysis)
{
    struct diagnosis diagnosis = {
        .analysis = analysis,
        .kernel_seconds =
            arena_zeroed(&analysis->arena, analysis->profile->loops.count, sizeof(double)),
    };
    array_for_each (machine, &analysis->profile->machines)
        if (!diagnosis.calibration && calibration_is_whole(&machine->calibration))
            diagnosis.calibration = &machine->calibration;

    outside_find(&diagnosis);
    choose(&diagnosis);
    array_deinit(&diagnosis.offers);
}
