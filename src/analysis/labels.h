// Which figures a report has, and what they are called.
#pragma once

#include "analysis/subject.h"
#include "catalog/columns.h"

struct label {
    const char *name;
    const char *title;
    const char *unit;
    const struct catalog *catalog;       // in which `definition` was looked for
    const struct definition *definition; // NULL for an event that the catalog does not know
    const struct code_column *column;    // only in `code_columns`
    bool is_metric;
    bool is_timed; // it is built on a time, which translation lengthens
    bool is_about_flops;
};

typedef ARRAY(struct label) label_list;

struct labels {
    label_list counts;
    label_list metrics;
    label_list resources;
    label_list chosen_events;  // those of -e, then those of the run's set
    label_list chosen_metrics; // of the run's set
    size_t asked_count;        // how many of the chosen events came from -e
    label_list access_counts;  // what the simulation counts of one access
    label_list script_counts;  // those that a line of Python has, with what it calls
    label_list script_metrics;
    label_list code_counts; // the counts and metrics that modules, functions and lines have
    label_list code_metrics;
    label_list code_columns; // those of them that have a column, in its order
};

void labels_init(struct labels *labels, struct analysis *analysis);
void labels_deinit(struct labels *labels);
