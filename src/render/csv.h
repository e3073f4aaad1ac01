// `fathom report --csv TABLE`.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

struct csv_table;

// The error lists the tables.
MUST_USE struct error *csv_find_table(const char *name, const struct csv_table **table);
void render_csv(const struct analysis *analysis, const struct csv_table *table, FILE *out);
