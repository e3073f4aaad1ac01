#include "cli/summary.h"

#include "base/cleanup.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "render/text.h"

struct error *summary_print(const char *path, const char *name, FILE *out)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(path, &analysis));
    progress_yield_to(out);
    render_summary(analysis, name, terminal_allows_bold(out), out);
    return NULL;
}
