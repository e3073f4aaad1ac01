// Several runs, with their items matched up.
#pragma once

#include "analysis/compare/items.h"

struct compared_run {
    struct analysis *analysis;
    item_list items[ITEM_KIND_COUNT];
};

struct matched_row {
    const struct item **items; // by run; NULL where a run lacks it
    const struct item *latest; // that of the last run that has it
    double weight;             // for the caller to set
};

typedef ARRAY(struct matched_row) matched_row_list;

// Start with `{0}`.
struct comparison {
    struct arena arena;
    ARRAY(struct compared_run) runs;
    matched_row_list rows[ITEM_KIND_COUNT];
    name_list warnings; // sentences
};

// The analysis must outlast the comparison.
void comparison_add_run(struct comparison *comparison, struct analysis *analysis);
// Fills in the rows, and warns of what makes the runs unlike. No run may be added or moved later.
void comparison_match(struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

// Puts the heaviest first.
void matched_rows_sort(matched_row_list *rows);

// Why the run did not do all of its work, as a clause after its name, or NULL.
const char *compared_run_fault(struct comparison *comparison, const struct compared_run *run);
