// `fathom report --by-rank ROW` and `--by-thread ROW`.
#pragma once

#include "render/text.h"

// It follows the views of `options`. The error says that there is no such row.
MUST_USE struct error *render_breakdown(const struct analysis *analysis, const char *row,
                                        bool by_thread, const struct text_options *options,
                                        FILE *out);
