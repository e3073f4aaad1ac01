// Which figures the tables of modules, functions and lines have: the [column NAME] sections.
#pragma once

#include "catalog/catalog.h"

// The tables that can show a column. JSON and CSV have them all.
enum column_place {
    COLUMN_IN_SUMMARY, // its hottest functions
    COLUMN_IN_FUNCTIONS,
    COLUMN_IN_MODULES,
    COLUMN_IN_LINES,
    COLUMN_IN_SOURCE, // the margin of annotated source
    COLUMN_IN_PAGE_FUNCTIONS,
    COLUMN_IN_PAGE_SOURCE,
};

// How text shows a cell.
enum column_style {
    COLUMN_NUMBER,
    COLUMN_VECTOR,    // the vector length, with the share of FLOPs that are vectorised
    COLUMN_PRECISION, // the commonest precision
};

struct code_column {
    const char *name; // of a quantity or metric
    const char *heading;
    const char *page_heading;
    enum column_style style;
    unsigned shown_in;       // a bit for each place
    unsigned dispensable_in; // where it is left out of a table that is too wide
    const char *origin;      // "FILE:LINE"
};

typedef ARRAY(struct code_column) code_column_list;

// In the order of the files. One that replaces another keeps the other's position.
const code_column_list *catalog_columns(const struct catalog *catalog);

static inline bool column_is_shown(const struct code_column *column, enum column_place place)
{
    return column->shown_in & 1U << place;
}
