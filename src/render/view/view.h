// `fathom view`: one HTML file that holds its data and its code.
#pragma once

#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/compare/diff.h"
#include "analysis/compare/scaling.h"

struct view {
    const struct analysis *analysis;
    const struct diff *diff;       // or NULL
    const struct scaling *scaling; // or NULL, and then maybe a reason
    const char *scaling_reason;
};

// The code is built from web/.
struct view_code {
    const char *script;
    const char *style;
};

// Returns whether the page holds source text.
bool render_view(const struct view *view, const struct view_code *code, FILE *out);
