// `fathom report --json`.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

void render_json(const struct analysis *analysis, FILE *out);
