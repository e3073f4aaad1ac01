// The roofline and the memory traffic in reports.
#pragma once

#include "analysis/analysis.h"
#include "render/page.h"
#include "render/records.h"

// The share of the peak and the memory traffic, in a line each. A hint tells how to get the first.
void section_limits(struct page *page, const struct analysis *analysis, bool with_hints);
// With nothing to show, these two say why only on a page that has nothing else.
void section_roofline(struct page *page, const struct analysis *analysis, size_t rows);
void section_memory(struct page *page, const struct analysis *analysis, size_t rows);

// New references. The first lacks its `points`.
json_t *record_roofline(const struct analysis *analysis);
json_t *record_point(const struct analysis *analysis, const struct roofline_item *item);
