// fathom peak: this machine's limits. pinned/peak.c measures them.
#include "base/cleanup.h"
#include "base/memory.h"
#include "cli/commands.h"
#include "cli/machine_program.h"
#include "cli/options.h"

static const struct command_line line = {
    .name = "fathom peak",
    .help = "Usage: fathom peak [--refresh] [-d SECONDS] [--json]\n"
            "Measures this machine's FLOP rate by precision and vector width, and the bandwidth\n"
            "of its caches and memory, on one core and on all that it may use. The figures are\n"
            "kept, and 'fathom run' places a program's functions against them.\n\n"
            "      --refresh           measure again, even if there are figures\n"
            "  -d, --duration SECONDS  measure again, for this long (default: 10)\n"
            "      --json              print one JSON object\n\n"
            "Examples:\n"
            "  fathom peak\n"
            "  taskset -c 0-7 fathom peak --refresh\n",
    .short_options = "d:",
    .long_options =
        (const struct option[]){
            {"refresh", no_argument, NULL, 'r'},
            {"duration", required_argument, NULL, 'd'},
            {"json", no_argument, NULL, 'j'},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

int command_peak(int argc, char **argv)
{
    bool json = false, refresh = false;
    double seconds = 0;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        json |= option == 'j';
        refresh |= option == 'r';
        if (option == 'd')
            seconds = options_seconds(&line, "-d", optarg);
    }
    if (optind < argc)
        options_reject(&line, "unexpected argument '%s'", argv[optind]);
    CLEANUP_FREE char *detail = text_format("%g", refresh && !seconds ? PEAK_SECONDS : seconds);
    return machine_program_exec("peak", json, detail);
}
