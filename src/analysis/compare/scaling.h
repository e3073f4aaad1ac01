// How the time of a program, and of its parts, follows the number of its ranks and threads.
#pragma once

#include "analysis/compare/comparison.h"

// One for each of the comparison's runs.
struct scaling_point {
    size_t ranks;
    size_t workers; // ranks and their threads
    double seconds;
    double ideal_share; // of the first point's time, that this one would take at best
    double speedup;
    double efficiency;
};

struct scaling {
    // The runs have rising numbers of workers. A row's weight is the seconds by which it exceeds
    // the ideal in the last run, and the heaviest is first.
    struct comparison comparison;
    bool is_weak;            // the problem grew with the workers
    bool has_parallel_times; // its times leave out the runtime's start-up and end
    ARRAY(struct scaling_point) points;
};

// `scaling` must be deinited even after a failure, and the analyses must outlast it.
MUST_USE struct error *scaling_init(struct scaling *scaling, const analysis_list *runs,
                                    bool is_weak);
void scaling_deinit(struct scaling *scaling);

// NAN if the run lacks the row.
double scaling_seconds(const struct matched_row *row, size_t point);
// NAN where the row took no time.
double scaling_efficiency(const struct scaling *scaling, const struct matched_row *row,
                          size_t point);
// The workers from which on a row's efficiency is poor, at a cost that matters; or 0.
size_t scaling_stops_at(const struct scaling *scaling, const struct matched_row *row);
