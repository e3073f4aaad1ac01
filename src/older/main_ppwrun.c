// ppwrun: runs a parallel program as the Parallel Performance Wizard's command did.
#include <errno.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/names.h"
#include "cli/options.h"
#include "launch/copied.h"
#include "launch/program.h"
#include "launch/unmeasured.h"

enum {
    OPTION_PROFILE = 256,
    OPTION_TRACE,
    OPTION_DISABLE,
    OPTION_COUNTERS,
    OPTION_EVENTS,
    OPTION_NEEDLESS,
};

static const struct command_line line = {
    .name = "ppwrun",
    .help =
        "Usage: ppwrun [OPTION]... [LAUNCHER...] PROGRAM [ARGUMENT]...\n"
        "Profiles a parallel program, which need not be recompiled, and writes one file for\n"
        "'fathom report' and 'fathom view'.\n\n"
        "  -o, --output FILE      the profile (default: PROGRAM.fathom, or the next free name)\n"
        "      --profile          record times by operation, line and rank (the default)\n"
        "      --trace            record each operation too\n"
        "      --disable          run the program unmeasured\n"
        "      --counters SOURCE  as for 'fathom run' (default: off, so that times are true)\n"
        "      --papi-metrics EVENT,...  hardware events to count; 'fathom list' shows them\n\n"
        "--comm-stats, --line-comm-stats and the options on throttling are accepted and change\n"
        "nothing: every call is always counted, with its line and peer.\n\n"
        "Examples:\n"
        "  ppwrun --output=is.par mpirun -n 32 ./is\n",
    .short_options = "+o:",
    .long_options =
        (const struct option[]){
            {"output", required_argument, NULL, 'o'},
            {"profile", no_argument, NULL, OPTION_PROFILE},
            {"trace", no_argument, NULL, OPTION_TRACE},
            {"disable", no_argument, NULL, OPTION_DISABLE},
            {"counters", required_argument, NULL, OPTION_COUNTERS},
            {"papi-metrics", required_argument, NULL, OPTION_EVENTS},
            {"comm-stats", no_argument, NULL, OPTION_NEEDLESS},
            {"line-comm-stats", no_argument, NULL, OPTION_NEEDLESS},
            {"disable-throttling", no_argument, NULL, OPTION_NEEDLESS},
            {"throttling-count", required_argument, NULL, OPTION_NEEDLESS},
            {"throttling-duration", required_argument, NULL, OPTION_NEEDLESS},
            {0},
        },
    .usage_status = EXIT_OWN_FAILURE,
};

static void add_option(name_list *words, const char *name, const char *value)
{
    *array_push(words) = name;
    *array_push(words) = value;
}

int main(int argc, char **argv)
{
    copied_return_to_installation("ppwrun", argv);
    CLEANUP_FREE char *fathom = install_path("bin/fathom");
    CLEANUP(name_list_deinit) name_list words = {0};
    const char *counters = NULL;
    bool has_events = false, traces = false, is_disabled = false;
    add_option(&words, fathom, "run");
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        if (option == 'o' || option == OPTION_EVENTS)
            add_option(&words, option == 'o' ? "--output" : "--events", optarg);
        else if (option == OPTION_COUNTERS)
            counters = optarg;
        else if (option == OPTION_PROFILE || option == OPTION_TRACE)
            traces = option == OPTION_TRACE;
        has_events |= option == OPTION_EVENTS;
        is_disabled |= option == OPTION_DISABLE;
    }
    if (optind == argc)
        options_reject(&line, "name a program to run");
    add_option(&words, "--counters", counters ?: has_events ? "hardware" : "off");
    if (traces)
        *array_push(&words) = "--trace";
    *array_push(&words) = "--";
    for (int i = optind; i <= argc; i++)
        *array_push(&words) = argv[i];

    char *const *command = is_disabled ? argv + optind : (char *const *)words.items;
    execvp(command[0], command);
    int number = errno;
    struct error *error = program_explain(command[0], number);
    if (!is_disabled)
        unmeasured_run_if_rank(&(struct ticket){0}, argv + optind, error);
    return command_fail(error, number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
