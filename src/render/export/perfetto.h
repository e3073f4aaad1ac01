// A trace in the Trace Event Format, the JSON that Perfetto and Chromium's tools read.
#pragma once

#include <stdio.h>

#include "analysis/trace/trace.h"

MUST_USE struct error *render_perfetto(const struct trace *trace, FILE *out);
