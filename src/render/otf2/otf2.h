// A trace as an OTF2 archive.
#pragma once

#include "analysis/trace/trace.h"

// Writes NAME.otf2, NAME.def and NAME/ in the folder. After a failure, parts of them may be left.
MUST_USE struct error *render_otf2(const struct trace *trace, const char *folder, const char *name);
