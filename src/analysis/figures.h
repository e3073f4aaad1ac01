// The run's readings with their labels, and which of them an overview shows.
#pragma once

#include "analysis/labels.h"

struct figure {
    const struct label *label;
    struct reading reading;
};

// The caller deinits each of these.
typedef ARRAY(struct figure) figure_list;

figure_list figures_of(const struct analysis *analysis, const label_list *labels);
// What -e asked for, then the set's metrics, then its events.
figure_list figures_chosen(const struct analysis *analysis);
// The same, less those of the default set that tell nothing about this run.
figure_list figures_worth_showing(const struct analysis *analysis);

// Zero, or a share that rounds to it.
bool figure_is_slight(const struct figure *figure);
