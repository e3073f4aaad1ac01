#include "base/cleanup.h"
#include "base/printable.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "collect/recovery.h"

static const struct command_line line = {
    .name = "fathom recover",
    .help =
        "Usage: fathom recover [-o FILE] [FOLDER]...\n"
        "Writes the profiles of runs that could not write their own, because the disk was full\n"
        "or fathom was killed. With no FOLDER, it takes all of yours on this machine.\n\n"
        "  -o, --output FILE  the profile, if there is just one run (default: a new file where\n"
        "                     the run would have put it)\n\n"
        "Example:\n"
        "  fathom recover -o /scratch/solver.fathom\n",
    .short_options = "o:",
    .long_options = (const struct option[]){{"output", required_argument, NULL, 'o'}, {0}},
    .usage_status = EXIT_USAGE,
};

static struct error *recover(const char *folder, const char *output)
{
    struct recovery recovery;
    progress_begin("recovering");
    struct error *error = recovery_run(folder, output, &recovery);
    progress_end();
    CLEANUP_FREE char *path = recovery.path;
    if (error)
        return error;
    CLEANUP_FREE char *shown = printable_copy(path);
    (void)fprintf(stderr, "Recovered %s%s\n", shown,
                  recovery.still_running ? " (the program still runs: recover again for the rest)"
                                         : "");
    return NULL;
}

int command_recover(int argc, char **argv)
{
    const char *output = NULL;
    while (options_next(&line, argc, argv) != -1)
        output = optarg;
    CLEANUP(text_list_deinit) text_list folders = {0};
    for (int i = optind; i < argc; i++)
        *array_push(&folders) = text_copy(argv[i]);
    struct error *error = folders.count ? NULL : job_folder_find_abandoned(NULL, &folders);
    if (error)
        return command_fail(error, 1);
    if (!folders.count)
        return command_fail(error_create("nothing to recover in %s", job_folder_root()), 1);
    if (output && folders.count > 1)
        options_reject(&line,
                       "-o names one file, but there are %zu runs; name a folder, such as %s",
                       folders.count, folders.items[0]);
    int status = 0;
    array_for_each (folder, &folders) {
        error = recover(*folder, output);
        if (error)
            status = command_fail(error, 1);
    }
    return status;
}
