// The time series that the collector keeps of a run: its counts, and where its samples fell.
#pragma once

#include "collect/image.h"
#include "collect/parallel/rank_counters.h"
#include "collect/sampling/sampler.h"
#include "collect/series/series.h"

// Starts as {.series.end_ns = the start of the run}, with the three that it borrows.
struct run_series {
    struct series series;
    struct sampler *sampler; // or NULL
    struct counter_session *counters;
    const struct rank_counters *local_ranks;
    uint64_t due_ns;
    double recorded[SERIES_QUANTITY_COUNT];
    struct series_bursts recorded_bursts;
    struct series_bursts ended; // of the first `ended_images`
    size_t ended_images;
    struct map module_numbers;
    ARRAY(struct module *) modules;
};

// A ledger that has not ended, with its counts as of the last reading.
struct live_counts {
    const struct ledger_reader *reader;
    struct ledger_totals *totals;
};

typedef ARRAY(struct live_counts) live_ledger_list;

void run_series_deinit(struct run_series *series);

// Readings come less often as the run grows longer, and as they cost more.
bool run_series_is_due(const struct run_series *series);
// Takes a reading of the images that have ended and of the ledgers that have not. It is dated
// `end_ns`, or if that is 0, now.
void run_series_read(struct run_series *series, const image_list *ended,
                     const live_ledger_list *live, uint64_t end_ns);

void run_series_write(struct run_series *series, struct profile_writer *writer, profile_id host);
