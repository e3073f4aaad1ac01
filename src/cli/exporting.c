#include "cli/exporting.h"

#include "cli/progress.h"
#include "collect/parallel/leftovers.h"

struct error *export_source_init(struct export_source *source, const char *path, bool needs_trace)
{
    *source = (struct export_source){0};
    progress_begin("reading the profile");
    struct error *error = profile_read(path, &source->profile);
    if (error)
        return leftovers_hint(error, path);
    if (!needs_trace)
        return NULL;
    TRY(trace_open(path, source->profile, &source->trace));
    if (!source->trace)
        return error_create("%s has no trace; record one with 'fathom run --trace'", path);
    if (!source->trace->threads.count)
        return error_create("the trace in %s is empty: no region or parallel operation was in it",
                            path);
    return NULL;
}

void export_source_deinit(struct export_source *source)
{
    if (source->trace)
        trace_close(source->trace);
    profile_destroy(source->profile);
}
