// The report of IBM's hpmcount. Every line of its layout is kept, with n/a for what is absent.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"

void render_hpmcount(const struct analysis *analysis, FILE *out);
