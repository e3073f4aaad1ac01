// The columns that data/columns.ini gives to the text tables of modules, functions and lines.
#pragma once

#include "analysis/analysis.h"
#include "render/grid.h"

// Puts them before column `at` of a grid that has no cells yet.
void code_columns_insert(struct grid *grid, size_t at, const struct analysis *analysis,
                         enum column_place place);
// Adds a cell for each of them. With no subject, the cells are empty.
void code_columns_fill(struct grid *grid, const struct analysis *analysis, enum column_place place,
                       const struct subject *subject);
// Whether the subject has more than that share of the run's count in one of them.
bool code_columns_have_share(const struct subject *subject, enum column_place place, double share);
