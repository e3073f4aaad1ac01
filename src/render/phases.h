// The run over time, and its phases.
#pragma once

#include "render/page.h"
#include "render/records.h"

// The name of the quantity by which phases are told apart, or null.
json_t *value_phase_basis(const struct analysis *analysis);

// All fast phases as one, and all slow ones; none if the run has only two phases.
json_t *value_phase_sums(const struct analysis *analysis);

void section_phases(struct page *page, const struct analysis *analysis, size_t rows);
