// fathom view: writes one HTML page that shows a profile.
#include "base/cleanup.h"
#include "base/printable.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/page_file.h"
#include "cli/profile_operand.h"

enum {
    OPTION_NO_SOURCE = 256,
    OPTION_SOURCE_MAP,
    OPTION_WEAK,
};

static const struct command_line line = {
    .name = "fathom view",
    .help =
        "Usage: fathom view FILE... [OPTION]...\n"
        "Writes one HTML file that shows a profile, and needs no network or server. Of several\n"
        "profiles it shows the last, compares it with the first, and gives the scaling over "
        "all.\n\n"
        "  -o, --output PAGE         the page (default: FILE's name with .html, here)\n"
        "      --no-source           keep the program's source text out of the page\n"
        "      --source-map OLD=NEW  take sources that the profile lacks from the folder NEW\n"
        "      --weak                the problem grew with the ranks or threads\n\n"
        "Examples:\n"
        "  fathom view solver.fathom\n"
        "  fathom view before.fathom after.fathom -o change.html\n",
    .short_options = "o:",
    .long_options =
        (const struct option[]){
            {"output", required_argument, NULL, 'o'},
            {"no-source", no_argument, NULL, OPTION_NO_SOURCE},
            {"source-map", required_argument, NULL, OPTION_SOURCE_MAP},
            {"weak", no_argument, NULL, OPTION_WEAK},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

int command_view(int argc, char **argv)
{
    struct page_request request = {0};
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        request.sources.left_out |= option == OPTION_NO_SOURCE;
        request.is_weak |= option == OPTION_WEAK;
        if (option == 'o')
            request.output = optarg;
        if (option == OPTION_SOURCE_MAP)
            options_check(&line, source_choice_add_map(&request.sources, optarg));
    }
    if (optind == argc)
        options_reject(&line, "name a profile");
    profile_operands_resolve(argv + optind, (size_t)(argc - optind));
    request.profiles = argv + optind;
    request.count = (size_t)(argc - optind);
    CLEANUP_FREE char *usual = request.output ? NULL : page_file_name(argv[argc - 1]);
    request.output = request.output ?: usual;
    struct error *error = page_file_write(&request);
    source_choice_deinit(&request.sources);
    if (error)
        return command_fail(error, EXIT_FAILURE);
    CLEANUP_FREE char *shown = printable_copy(request.output);
    (void)fprintf(stderr, "Wrote %s; open it in a browser.\n", shown);
    return 0;
}
