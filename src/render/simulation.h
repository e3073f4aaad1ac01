// The text of what the simulation has found. Every figure in it is marked as an estimate.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

// For an overview: what the simulation cost and, if `with_figures`, its main results.
void section_simulation(struct page *page, const struct analysis *analysis, bool with_figures);
void section_misses_by_code(struct page *page, const struct analysis *analysis, size_t rows);
void section_misses_by_region(struct page *page, const struct analysis *analysis, size_t rows);
// With the hot accesses of each.
void section_misses_by_loop(struct page *page, const struct analysis *analysis, size_t rows);
// The program's own reads and writes of DRAM.
void section_simulated_traffic(struct page *page, const struct analysis *analysis);

// Where the estimates in an older tool's report come from, or NULL if the run has none.
const char *words_estimates_of_tools(struct page *page, const struct analysis *analysis);
