#include "cli/mem_simulated.h"

#include <errno.h>

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "render/simulation.h"
#include "render/simulation_json.h"

static struct error *show(const struct mem_simulation *request, const char *profile, FILE *out)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(profile, &analysis));
    CLEANUP(page_deinit)
    struct page page = {
        .out = out, .width = terminal_width(out), .bold = terminal_allows_bold(out)};
    CLEANUP(name_list_deinit) name_list notes = {0};
    if (request->why)
        *array_push(&notes) = page_text(&page, "the controllers were not read: %s", request->why);
    if (request->wants_intervals)
        *array_push(&notes) = "the simulation gives no intervals, only the whole run";
    if (request->json) {
        value_print_line(value_simulated_traffic(analysis, &notes), out);
    } else {
        section_simulated_traffic(&page, analysis);
        array_for_each (note, &notes)
            page_prose(&page, 2, 4, "Note: %s", *note);
    }
    return fflush(out) == 0 ? NULL : error_from_errno(errno, "cannot write the output");
}

void mem_simulate(const struct mem_simulation *request)
{
    FILE *out = request->json ? stdout : stderr;
    if (request->output && !(out = fopen(request->output, "we")))
        exit(command_fail(error_from_errno(errno, "cannot write %s", request->output),
                          EXIT_OWN_FAILURE));
    struct launch_options options = {
        .command = request->command,
        .discards_profile = true,
        .keeps_stdout = out == stdout,
        .counters = COUNTERS_EXACT,
        .catalog = request->catalog,
        .simulation = request->simulation,
        .on_program_end = progress_for_end_of_run(),
    };
    struct launch launch;
    struct error *error = launch_run(&options, &launch);
    progress_end();
    if (!error && launch.profile)
        error = show(request, launch.profile, out);
    launch_exit(&launch, error && command_fail(error, EXIT_OWN_FAILURE));
}
