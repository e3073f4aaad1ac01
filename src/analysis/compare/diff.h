// How a run differs from an earlier one.
#pragma once

#include "analysis/compare/comparison.h"
#include "analysis/compare/finding_changes.h"
#include "analysis/compare/setup.h"

enum {
    BEFORE,
    AFTER
};

struct change {
    const char *name;
    struct reading before;
    struct reading after;
    long double amount; // NAN unless both are present
    double percent;     // also infinite, for a rise from 0
};

struct change change_of(const struct matched_row *row, const char *name);

struct total_change {
    const struct label *label;
    struct change change;
};

struct diff {
    struct comparison comparison; // its rows have the largest change first
    label_list labels[ITEM_KIND_COUNT];
    const char *time_names[ITEM_KIND_COUNT];
    bool is_by_counts[ITEM_KIND_COUNT];         // exact instructions order the rows, beside time
    const char *leading_names[ITEM_KIND_COUNT]; // the quantity that has put the first row first
    ARRAY(struct total_change) totals;          // the main ones, by relative change
    finding_change_list findings;
    double speedup; // of the whole run, as a finding predicts it
    setup_change_list setup;
};

// The analyses must outlast `diff`.
void diff_init(struct diff *diff, struct analysis *before, struct analysis *after);
void diff_deinit(struct diff *diff);
