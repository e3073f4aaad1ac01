#pragma once

#include "analysis/analysis.h"
#include "render/values.h"

// The program's simulated reads and writes of DRAM, in the form of the controllers' traffic.
json_t *value_simulated_traffic(const struct analysis *analysis, const name_list *notes);
