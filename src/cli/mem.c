// fathom mem: memory traffic by socket and channel.
#include <ctype.h>
#include <errno.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "cli/commands.h"
#include "cli/machine_program.h"
#include "cli/mem_simulated.h"
#include "cli/mem_watch.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "collect/job.h"
#include "launch/relay.h"
#include "machine/background.h"
#include "render/machine_json.h"
#include "render/traffic.h"
#include "sources/caches.h"
#include "sources/machine_cache.h"

enum {
    OPTION_JSON = 256,
    OPTION_BACKGROUND,
    OPTION_NO_BACKGROUND,
    OPTION_CHECK,
    OPTION_COUNTERS,
    OPTION_SIMULATE,
    OPTION_CACHES,
};

static const struct command_line line = {
    .name = "fathom mem",
    .help =
        "Usage: fathom mem [-d SECONDS] [--json] [INTERVALS | -- PROGRAM [ARGUMENT]...]\n"
        "       fathom mem --background [--json]\n"
        "       fathom mem --check [--counters SOURCE] [--json]\n"
        "Shows what the memory controllers read and write, for the whole machine, beside\n"
        "the background that they count anyway. Where they cannot be read, it shows a\n"
        "program's own traffic, from a simulation of the caches.\n\n"
        "  -d, --delay SECONDS    the length of an interval (default: 1, or a program's run)\n"
        "      --json             print one JSON object for each interval\n"
        "  -o, --output FILE      print there, and not among a program's own output\n"
        "      --simulate MODE    simulate even so: sampled, or full for a short program\n"
        "      --caches L1,L2,L3  simulate these, not this machine's: 48K:12,1M:16,32M:16\n"
        "      --no-background    do not measure the background, if it is still unknown\n"
        "      --background       measure it thoroughly, show it and keep it\n"
        "      --check            compare the controllers, the counts of 'fathom run' and the\n"
        "                         simulation with what STREAM's kernels must give\n"
        "      --counters SOURCE  the counts to check: auto (default), hardware or exact\n\n"
        "Around a program, the table goes to standard error and it exits as the program did.\n\n"
        "Examples:\n"
        "  fathom mem -d 0.5 10\n"
        "  fathom mem -- ./solver input.dat\n",
    .short_options = "+d:o:",
    .long_options =
        (const struct option[]){
            {"delay", required_argument, NULL, 'd'},
            {"output", required_argument, NULL, 'o'},
            {"json", no_argument, NULL, OPTION_JSON},
            {"background", no_argument, NULL, OPTION_BACKGROUND},
            {"no-background", no_argument, NULL, OPTION_NO_BACKGROUND},
            {"check", no_argument, NULL, OPTION_CHECK},
            {"counters", required_argument, NULL, OPTION_COUNTERS},
            {"simulate", required_argument, NULL, OPTION_SIMULATE},
            {"caches", required_argument, NULL, OPTION_CACHES},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

struct request {
    int mode; // the option that chose it, or 0
    bool json;
    double seconds;
    const char *output;
    const char *counters;
    unsigned long intervals;
    char *const *command;
    bool simulates; // whatever the machine has
    struct simulation_request simulation;
};

static void take_simulation(struct request *request, int option)
{
    struct simulation_request *simulation = &request->simulation;
    request->simulates = true;
    if (option == OPTION_CACHES)
        options_check(&line, error_wrap(caches_parse(optarg, simulation->caches), "--caches"));
    else if (!simulation_choice_parse(optarg, &simulation->choice) || !simulation_is_on(simulation))
        options_reject(&line, "--simulate takes sampled or full, not '%s'", optarg);
}

static void take_option(struct request *request, int option)
{
    enum counters_choice choice;
    if (option == 'd') {
        request->seconds = options_seconds(&line, "-d", optarg);
    } else if (option == 'o') {
        request->output = optarg;
    } else if (option == OPTION_JSON) {
        request->json = true;
    } else if (option == OPTION_COUNTERS) {
        if (!counters_choice_parse(optarg, &choice) || choice == COUNTERS_OFF)
            options_reject(&line, "--counters takes auto, hardware or exact, not '%s'", optarg);
        request->counters = optarg;
    } else if (option == OPTION_SIMULATE || option == OPTION_CACHES) {
        take_simulation(request, option);
    } else if (request->mode && request->mode != option) {
        options_reject(&line, "give only one of --check, --background and --no-background");
    } else {
        request->mode = option;
    }
}

static unsigned long parse_intervals(const char *text)
{
    char *end;
    unsigned long intervals = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text))
        options_reject(&line, "'%s' is no number of intervals; put -- before a program", text);
    if (*end || !intervals)
        options_reject(&line, "the number of intervals must be 1 or more, not '%s'", text);
    return intervals;
}

static struct request parse(int argc, char **argv)
{
    struct request request = {0};
    while (!request.command) {
        int before = optind, option = options_next(&line, argc, argv);
        if (option != -1)
            take_option(&request, option);
        else if (optind > before)
            request.command = argv + optind;
        else if (optind == argc)
            break;
        else if (request.intervals)
            options_reject(&line, "unexpected argument '%s'", argv[optind]);
        else
            request.intervals = parse_intervals(argv[optind++]);
    }
    if (request.command && (!*request.command || request.intervals))
        options_reject(&line, request.intervals ? "give intervals or a program, not both"
                                                : "name a program after --");
    bool watches = request.command || request.intervals || request.seconds || request.output;
    if (watches && (request.mode == OPTION_CHECK || request.mode == OPTION_BACKGROUND))
        options_reject(&line, "--check and --background take no program, intervals, -d or -o");
    if (request.counters && request.mode != OPTION_CHECK)
        options_reject(&line, "--counters goes with --check");
    if (request.simulates && !request.command)
        options_reject(&line, "--simulate and --caches go with a program");
    return request;
}

static int refuse(struct refusal refusal, int status)
{
    command_fail(error_create("cannot count memory traffic: %s", refusal.reason), status);
    CLEANUP(page_deinit) struct page page = {.out = stderr};
    if (refusal.remedy)
        page_prose(&page, 2, 4, "Remedy: %s.", refusal.remedy);
    page_prose(&page, 2, 4,
               "Instead: %s'fathom peak' measures the bandwidth of caches and memory, and 'fathom "
               "mem --check' checks the other counts.",
               HAS_TRANSLATOR ? "'fathom mem -- PROGRAM' simulates one program's traffic; " : "");
    return status;
}

static struct error *show_background(struct memory_meter *meter, bool json)
{
    CLEANUP(background_deinit) background points = {0};
    progress_begin("measuring the background");
    TRY(background_measure(meter, true, &points));
    progress_end();
    if (!points.count)
        return error_create("the memory controllers count nothing");
    CLEANUP(page_deinit) struct page page = {.out = stdout, .bold = terminal_allows_bold(stdout)};
    if (json)
        value_print_line(value_background(&points), stdout);
    else
        render_background(&page, &points);
    return machine_cache_write_background(&meter->controllers, &points);
}

static struct error *watch_traffic(const struct request *request, struct memory_meter *meter,
                                   int *wait_status)
{
    CLEANUP_FCLOSE FILE *file = request->output ? fopen(request->output, "we") : NULL;
    if (request->output && !file)
        return error_from_errno(errno, "cannot write %s", request->output);
    CLEANUP(machine_traffic_deinit) struct machine_traffic traffic = memory_meter_describe(meter);
    if (request->mode == OPTION_NO_BACKGROUND)
        machine_cache_read_background(&meter->controllers, &traffic.background);
    else
        TRY(background_obtain(meter, &traffic.background));
    FILE *stream = request->command && !request->json ? stderr : stdout;
    const struct mem_watch watch = {
        .meter = meter,
        .traffic = &traffic,
        .out = file ?: stream,
        .json = request->json,
        .interval_seconds = request->seconds || request->command ? request->seconds : 1,
    };
    return request->command ? mem_watch_program(&watch, request->command, wait_status)
                            : mem_watch_live(&watch, request->intervals);
}

// Gives a wait status.
static int serve(const struct request *request)
{
    int failure = request->command ? EXIT_OWN_FAILURE : EXIT_FAILURE, wait_status = 0;
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    CLEANUP(memory_meter_deinit) struct memory_meter meter = {0};
    struct error *error = catalog_load(&catalog) ?: memory_meter_init(&meter, catalog);
    if (!error && request->command &&
        (request->simulates || (meter.refusal.reason && HAS_TRANSLATOR)))
        mem_simulate(&(struct mem_simulation){
            .command = request->command,
            .catalog = catalog,
            .simulation = request->simulation,
            .output = request->output,
            .json = request->json,
            .wants_intervals = request->seconds > 0,
            .why = request->simulates ? NULL : meter.refusal.reason,
        });
    if (!error && meter.refusal.reason)
        return W_EXITCODE(refuse(meter.refusal, failure), 0);
    if (!error)
        error = request->mode == OPTION_BACKGROUND ? show_background(&meter, request->json)
                                                   : watch_traffic(request, &meter, &wait_status);
    if (error && command_fail(error, failure) && !wait_status)
        return W_EXITCODE(failure, 0);
    return wait_status;
}

int command_mem(int argc, char **argv)
{
    struct request request = parse(argc, argv);
    if (request.mode == OPTION_CHECK)
        return machine_program_exec("check", request.json, request.counters ?: "auto");
    int wait_status = serve(&request);
    if (request.command)
        relay_end_like(wait_status);
    return WEXITSTATUS(wait_status);
}
