// fathom scaling: speed-up and efficiency over runs with different numbers of ranks or threads.
#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/comparing.h"
#include "cli/profile_operand.h"
#include "cli/progress.h"
#include "render/compare/compare.h"

static const struct command_line line = {
    .name = "fathom scaling",
    .help =
        "Usage: fathom scaling FILE FILE... [OPTION]...\n"
        "Shows speed-up and efficiency over runs with different numbers of ranks or\n"
        "threads, and the regions, call sites and functions that stop scaling.\n"
        "\n"
        "  --weak            the problem grew with the number of ranks and threads\n" COMPARING_HELP
        "\n"
        "Examples:\n"
        "  fathom scaling solver-1.fathom solver-4.fathom solver-16.fathom\n",
    .short_options = "n:",
    .long_options =
        (const struct option[]){
            COMPARING_OPTIONS,
            {"weak", no_argument, NULL, COMPARING_OWN},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

int command_scaling(int argc, char **argv)
{
    CLEANUP(comparing_output_deinit) struct comparing_output output = comparing_output_default();
    bool is_weak = false;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        is_weak |= option == COMPARING_OWN;
        comparing_take_option(&output, &line, option);
    }
    if (argc - optind < 2)
        options_reject(&line, "name two profiles or more");

    profile_operands_resolve(argv + optind, (size_t)(argc - optind));
    progress_begin("comparing the profiles");
    CLEANUP(analysis_list_deinit) analysis_list runs = {0};
    CLEANUP(scaling_deinit) struct scaling scaling = {0};
    struct error *error = analysis_list_read(&runs, argv + optind, (size_t)(argc - optind))
                              ?: scaling_init(&scaling, &runs, is_weak);
    if (error)
        return command_fail(error, EXIT_FAILURE);
    progress_yield_to(stdout);
    if (output.is_json)
        render_scaling_json(&scaling, stdout);
    else
        render_scaling(&scaling, &output.document);
    return 0;
}
