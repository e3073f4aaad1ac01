// What can be compared from one run to another. Counts but a region's are without spin-waiting.
#pragma once

#include "analysis/analysis.h"

enum item_kind {
    ITEM_TOTALS, // the one item that is the whole run
    ITEM_REGION,
    ITEM_FUNCTION, // all of one name
    ITEM_SITE,
    ITEM_OPERATION, // these two are only for rules
    ITEM_MODULE,
    ITEM_KIND_COUNT,
};

enum {
    ITEM_KEYS = 2,
    ITEM_MOST_FIGURES = 4,
};

struct item {
    struct subject subject;
    enum item_kind kind;
    const char *name;
    const char *function; // of a site
    const char *file;
    unsigned line;
    uint64_t keys[ITEM_KEYS];      // that outlast a rebuild, the strictest first
    double path_seconds;           // of the thread that has the most
    double total_path_seconds;     // the same for a function with all that it calls
    double steady_seconds;         // its own time, for a function without preemption
    const struct subject *counted; // has its counts, or is NULL
    struct item_figure {
        const char *name;
        struct reading reading;
    } figures[ITEM_MOST_FIGURES];
};

typedef ARRAY(struct item) item_list;

// The caller deinits the list. What it points to belongs to the analysis.
item_list items_of(struct analysis *analysis, enum item_kind kind);

// "region", "function", ...
const char *item_kind_name(enum item_kind kind);
// Adds what this run's items of a kind have readings of, where the list lacks it.
void item_labels_add(label_list *labels, const struct analysis *analysis, enum item_kind kind);
