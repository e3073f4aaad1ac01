// The cells that tables of code have in common. What is absent is an empty cell.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"

const char *cell_count(struct page *page, const struct subject *subject, const char *name);
const char *cell_metric(struct page *page, const struct subject *subject, const char *name);
// Empty in place of a column of zeros, where the run has next to no FLOPs either.
const char *cell_flops(struct page *page, const struct subject *subject);
// Empty for code that has next to no FLOPs, as are the two below.
const char *cell_flop_metric(struct page *page, const struct subject *subject, const char *name);
// "scalar", or the mean length with the share of FLOPs that are vectorised: "4.0", "2.0 (31%)".
const char *cell_vector(struct page *page, const struct subject *subject);
// The commonest precision, with its share unless it is the only one: "dp", "sp 60%".
const char *cell_precision(struct page *page, const struct subject *subject);

// How a table's times and counts were taken.
const char *cells_remark(struct page *page, const struct analysis *analysis);
