#include "base/cleanup.h"
#include "base/printable.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "collect/parallel/leftovers.h"

static const struct command_line line = {
    .name = "fathom merge",
    .help =
        "Usage: fathom merge [-o FILE] [--keep] PARTS...\n"
        "Joins what the nodes of a parallel job have left into one profile. PARTS is a folder\n"
        "NAME.fathom.parts, one job's folder in it, or profiles of one job's ranks or nodes.\n\n"
        "  -o, --output FILE  the profile, if there is just one job (default: NAME.fathom, or the\n"
        "                     next free name)\n"
        "      --keep         leave a folder of parts, even if the profile has all of the job\n\n"
        "Examples:\n"
        "  fathom merge solver.fathom.parts\n"
        "  fathom merge -o all.fathom rank-*.fathom\n",
    .short_options = "o:",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'},
                                            {"keep", no_argument, NULL, 'k'},
                                            {0}},
    .usage_status = EXIT_USAGE,
};

static struct error *merge_job(const struct leftover *job, const char *output, bool keeps)
{
    struct leftover_result result = {0};
    progress_begin("merging");
    TRY(leftover_merge(job, output, keeps, &result));
    progress_end();
    CLEANUP_FREE char *path = result.path;
    CLEANUP_FREE char *shown = printable_copy(path);
    size_t merged = job->files.count - result.left_out;
    (void)fprintf(stderr, "Merged %zu part%s into %s%s%s\n", merged, merged == 1 ? "" : "s", shown,
                  result.left_out ? "; its notes name those that could not be read" : "",
                  job->is_running      ? " (some nodes still run: merge again for the rest)"
                  : result.is_complete ? ""
                                       : " (incomplete: `fathom report` says which ranks)");
    return NULL;
}

int command_merge(int argc, char **argv)
{
    const char *output = NULL;
    bool keeps = false;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        if (option == 'o')
            output = optarg;
        else
            keeps = true;
    }
    if (optind == argc)
        options_reject(&line, "name a folder of parts, such as solver.fathom.parts");
    CLEANUP(leftovers_deinit) leftover_list jobs = {0};
    progress_begin("looking at the parts");
    struct error *error = leftovers_find(&jobs, argv + optind);
    if (error)
        return command_fail(error, 1);
    if (output && jobs.count > 1)
        options_reject(&line, "-o names one file, but there are %zu jobs; name one, such as %s",
                       jobs.count, jobs.items[0].folder ?: jobs.items[0].files.items[0]);
    int status = 0;
    array_for_each (job, &jobs) {
        error = merge_job(job, output, keeps);
        if (error)
            status = command_fail(error, 1);
    }
    return status;
}
