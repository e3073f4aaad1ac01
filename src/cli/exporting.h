// What `fathom export` shares with fathom-otf2, the program apart that links the OTF2 library.
#pragma once

#include "analysis/trace/trace.h"

struct export_source {
    struct profile *profile;
    struct trace *trace;
};

// The caller deinits `source` after a failure too.
MUST_USE struct error *export_source_init(struct export_source *source, const char *path,
                                          bool needs_trace);
void export_source_deinit(struct export_source *source);
