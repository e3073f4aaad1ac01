// `fathom report --csv TABLE`.
#pragma once

#include <stdio.h>

#include "render/tables.h"

// The error lists the tables.
MUST_USE struct error *csv_find_table(const char *name, const struct report_table **table);
void render_csv(const struct analysis *analysis, const struct report_table *table, FILE *out);
