// A table whose columns are as wide as their cells.
#pragma once

#include "render/page.h"

struct grid_column {
    const char *heading; // NULL in a grid that has none
    bool left;           // aligned to the left; numbers go to the right
    bool tight;          // one blank before it in place of two, as for a unit
    bool optional;       // left out if all its cells are empty
    bool shrinks;        // its cells are cut if the page is too narrow
    bool keeps_end;      // when they are
    bool dispensable;    // left out, from the first on, while the page is too narrow
};

// Set `page`, `columns` and `column_count`, then add cells row by row.
struct grid {
    struct page *page;
    const struct grid_column *columns;
    size_t column_count;
    ARRAY(const char *) cells;
};

#define GRID(on_page, its_columns) \
    ((struct grid){                \
        .page = (on_page), .columns = (its_columns), .column_count = COUNT_OF(its_columns)})

void grid_add(struct grid *grid, const char *cell);
// The columns that it needs if nothing is cut.
size_t grid_width(const struct grid *grid);
// Prints and deinits it.
void grid_finish(struct grid *grid);
