#include "runtime/regions/calibration.h"

#include <fathom.h>

#include "runtime/regions/records.h"

enum {
    LEAST_ROUNDS = 3, // the first warms the caches, and any may be interrupted
    MOST_ROUNDS = 8,
    ENOUGH_NS = 100000,
};

static void time_round(struct recorder *recorder)
{
    static _Alignas(REGION_LABEL_CHUNK) const char label[REGION_LABEL_CHUNK];
    struct ledger_region_thread *thread = recorder->thread;
    struct ledger_region *scratch = recorder->scratch;
    scratch->label = label;
    scratch->totals.inclusive = 0;
    recorder->expected = scratch->successor = scratch;
    recorder_release(recorder);
    uint64_t start = ticks_now();
    for (int i = 0; i < REGION_CALIBRATED_PAIRS; i++) {
        fathom_begin(label);
        fathom_end(label);
    }
    uint64_t ticks = ticks_now() - start;
    recorder_mark_taken(recorder);
    if (ticks < thread->pair_ticks) {
        thread->pair_ticks = ticks;
        thread->inside_ticks = scratch->totals.inclusive;
    }
}

void calibration_run(struct recorder *recorder)
{
    struct ledger_region_thread *thread = recorder->thread;
    uint64_t calls = thread->calls, stop = ticks_now() + ticks_from_ns(ENOUGH_NS);
    thread->pair_ticks = UINT64_MAX;
    for (int round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && ticks_now() < stop);
         round++)
        time_round(recorder);
    thread->calls = calls;
    recorder->expected = &no_region;
}
