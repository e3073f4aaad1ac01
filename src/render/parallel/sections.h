// The sections of a text report on a parallel run. `rows` is the most that a table may have.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

// Two lines, or none for a run that called no operations. So is the tree left out.
void section_efficiencies(struct page *page, const struct analysis *analysis);
void section_operation_tree(struct page *page, const struct analysis *analysis, size_t rows);

void section_operations(struct page *page, const struct analysis *analysis, size_t rows);
void section_balance(struct page *page, const struct analysis *analysis, size_t rows);
void section_matrix(struct page *page, const struct analysis *analysis, size_t rows);
