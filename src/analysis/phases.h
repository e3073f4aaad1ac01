// Splits the run into fast and slow phases.
#pragma once

#include "analysis/labels.h"
#include "analysis/series.h"

struct phases {
    stretch_list series;
    stretch_list all;            // neighbours differ in speed by a factor of two or more
    enum stretch_quantity basis; // speed is this for each second
    double top_speed;            // of the fastest phases that do a tenth of the work
    struct stretch fast;         // the sum of the fast phases, which has their length
    struct stretch slow;
    label_list counts; // the figures that a stretch has
    label_list metrics;
};

// Fills in the analysis's `phases`, once it has its scopes and labels.
void phases_build(struct analysis *analysis);
void phases_deinit(struct phases *phases);

// Over the top speed. NaN where the basis was not measured.
double phases_relative_speed(const struct phases *phases, const struct stretch *stretch);
// Whether it has half the top speed or more.
bool phase_is_fast(const struct phases *phases, const struct stretch *phase);
// Whether it is slow and mostly off the CPU. Its functions are then ordered by blocked time too.
bool phase_is_waiting(const struct phases *phases, const struct stretch *phase);
