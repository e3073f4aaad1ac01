// Takes from a ledger's regions and sites what they held when a cell began.
#pragma once

#include "collect/regions/kept.h"
#include "collect/sites/kept.h"

// What the cell did not use is dropped, or is left with no calls.
void cell_subtract_regions(struct kept_regions *regions, const struct kept_regions *before);
void cell_subtract_sites(struct kept_sites *sites, const struct kept_sites *before,
                         uint64_t start_ns);
