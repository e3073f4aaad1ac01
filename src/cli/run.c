#include "cli/run.h"

#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "launch/launch.h"
#include "launch/repeatable.h"
#include "launch/unmeasured.h"
#include "ledger/sample.h"
#include "sources/caches.h"

enum {
    OPTION_COUNTERS = 256,
    OPTION_SAMPLE_RATE,
    OPTION_SIMULATE,
    OPTION_CACHES,
    OPTION_TICKET,
    OPTION_REGION_CPU_TIME,
    OPTION_REPEATABLE,
    OPTION_WRAPPER,
    OPTION_TRACE, // the rest imply it
    OPTION_TRACE_LIMIT,
    OPTION_TRACE_ONLY,
    OPTION_TRACE_SKIP,
    OPTION_TRACE_PAUSED,
    OPTION_NO_SOURCE,
    OPTION_SOURCE_MAP,
};

static const struct command_line line = {
    .name = "fathom run",
    .help =
        "Usage: fathom run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
        "Runs a program with all that it starts, writes a profile and prints a summary on\n"
        "standard error.\n\n"
        "  -o, --output FILE       the profile (default: PROGRAM.fathom, or the next free name)\n"
        "                          %j in it is the job's id, %h the host, %p the pid, %r the rank\n"
        "                          and in a batch job %A, %a and so on are as for sbatch\n"
        "  -s, --set SET           the event set; 'fathom list' shows them\n"
        "  -e, --events EVENT,...  more events to count\n"
        "      --counters SOURCE   auto: exact, unless -s or -e needs the PMU (default)\n"
        "                          hardware: the CPU's counters\n"
        "                          exact: count every instruction, on any x86-64 machine\n"
        "                          off: times and samples alone\n"
        "      --simulate MODE     the caches, TLB and branch predictor, with exact counts:\n"
        "                          sampled: in bursts, for about a tenth more time (default)\n"
        "                          full: every access; off: not at all\n"
        "      --caches L1,L2,L3   simulate these, not this machine's: 48K:12,1M:16,32M:16\n"
        "      --sample-rate HZ    call stacks per second and thread (default: 200; 0: none)\n"
        "      --region-cpu-time   CPU time for short regions, even where it takes system calls\n"
        "      --repeatable        no address randomisation, and fixed hash seeds, so that\n"
        "                          counts are the same in each run\n"
        "      --wrapper PATTERN   a function or library of yours around MPI or OpenSHMEM:\n"
        "                          its calls are shown at its callers\n"
        "      --no-source         keep source text and machine code out of the profile\n"
        "      --source-map OLD=NEW  sources that were built in OLD are now in NEW\n"
        "      --trace             record each region and parallel operation, to see who waits\n"
        "                          for whom; auto then never counts exactly. These imply it:\n"
        "      --trace-limit SIZE  stop tracing at this size on a node (default: 1G)\n"
        "      --trace-only PATTERN  trace only regions and operations with such names\n"
        "      --trace-skip PATTERN  leave those out, as in 'MPI_Test*'\n"
        "      --trace-paused      wait for fathom_trace_resume() or MPI_Pcontrol(1)\n"
        "  -q, --quiet             print no summary\n\n"
        "It exits as the program did; with 125 if fathom itself fails, 126 if the program\n"
        "cannot be started, and 127 if it is not found.\n\n"
        "Examples:\n"
        "  fathom run ./solver input.dat\n"
        "  fathom run -o before.fathom --counters=exact python3 model.py\n"
        "  fathom run -o job-%j.fathom mpirun -n 8 ./solver\n"
        "  srun fathom run -o job-%j.fathom ./solver\n",
    .short_options = "+o:s:e:q",
    .long_options =
        (const struct option[]){
            {"output", required_argument, NULL, 'o'},
            {"set", required_argument, NULL, 's'},
            {"events", required_argument, NULL, 'e'},
            {"quiet", no_argument, NULL, 'q'},
            {"counters", required_argument, NULL, OPTION_COUNTERS},
            {"region-cpu-time", no_argument, NULL, OPTION_REGION_CPU_TIME},
            {"repeatable", no_argument, NULL, OPTION_REPEATABLE},
            {"simulate", required_argument, NULL, OPTION_SIMULATE},
            {"caches", required_argument, NULL, OPTION_CACHES},
            {"sample-rate", required_argument, NULL, OPTION_SAMPLE_RATE},
            {TICKET_OPTION, required_argument, NULL, OPTION_TICKET},
            {"no-source", no_argument, NULL, OPTION_NO_SOURCE},
            {"source-map", required_argument, NULL, OPTION_SOURCE_MAP},
            {"wrapper", required_argument, NULL, OPTION_WRAPPER},
            {"trace", no_argument, NULL, OPTION_TRACE},
            {"trace-limit", required_argument, NULL, OPTION_TRACE_LIMIT},
            {"trace-only", required_argument, NULL, OPTION_TRACE_ONLY},
            {"trace-skip", required_argument, NULL, OPTION_TRACE_SKIP},
            {"trace-paused", no_argument, NULL, OPTION_TRACE_PAUSED},
            {0},
        },
    .usage_status = EXIT_OWN_FAILURE,
};

static uint64_t period_of_rate(const char *text)
{
    uint64_t period_ns;
    if (!sample_period_parse(text, &period_ns))
        options_reject(&line, "--sample-rate takes a whole number from 0 to %d, not '%s'",
                       HIGHEST_SAMPLE_RATE, text);
    return period_ns;
}

static void parse_trace(int option, struct trace_request *trace)
{
    trace->limit = trace->limit ?: TRACE_DEFAULT_LIMIT;
    trace->starts_paused |= option == OPTION_TRACE_PAUSED;
    if (option == OPTION_TRACE_LIMIT && !trace_limit_parse(optarg, &trace->limit))
        options_reject(&line,
                       "--trace-limit takes a size of at least 64K, such as 500M or 2G, not '%s'",
                       optarg);
    if (option == OPTION_TRACE_ONLY || option == OPTION_TRACE_SKIP)
        *array_push(&trace->patterns) =
            text_format("%c%s", option == OPTION_TRACE_ONLY ? '+' : '-', optarg);
}

static void parse_simulation(int option, struct simulation_request *request)
{
    if (option == OPTION_SIMULATE && !simulation_choice_parse(optarg, &request->choice))
        options_reject(&line, "--simulate takes sampled, full or off, not '%s'", optarg);
    if (option == OPTION_CACHES)
        options_check(
            &line,
            error_wrap(caches_parse(optarg, request->caches),
                       "--caches takes three of SIZE:WAYS, such as 48K:12,1M:16,32M:16, not '%s'",
                       optarg));
}

static void parse(int argc, char **argv, struct launch_options *options, const char **event_lists,
                  const char **wrappers, bool *quiet)
{
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        if (option == 'o')
            options->output = optarg;
        else if (option == 's')
            options->set = optarg;
        else if (option == 'e')
            event_lists[options->event_list_count++] = optarg;
        else if (option == OPTION_WRAPPER)
            wrappers[options->wrapper_count++] = optarg;
        else if (option == OPTION_NO_SOURCE)
            options->sources.left_out = true;
        else if (option == OPTION_SOURCE_MAP)
            options_check(&line, source_choice_add_map(&options->sources, optarg));
        else if (option == 'q')
            *quiet = true;
        else if (option == OPTION_REGION_CPU_TIME)
            options->region_cpu_time = true;
        else if (option == OPTION_REPEATABLE)
            options->is_repeatable = true;
        else if (option == OPTION_SAMPLE_RATE)
            options->sample_period_ns = period_of_rate(optarg);
        else if (option >= OPTION_TRACE && option <= OPTION_TRACE_PAUSED)
            parse_trace(option, &options->trace);
        else if (option == OPTION_SIMULATE || option == OPTION_CACHES)
            parse_simulation(option, &options->simulation);
        else if (option == OPTION_TICKET)
            ticket_read(&options->ticket, optarg);
        else if (!counters_choice_parse(optarg, &options->counters))
            options_reject(&line, "--counters takes auto, hardware, exact or off, not '%s'",
                           optarg);
    }
    if (optind == argc)
        options_reject(&line, "name a program to run");
    options->command = argv + optind;
    options->event_lists = event_lists;
    options->wrappers = wrappers;
    // The run around a launcher has said once what all its ranks would.
    if (options->is_repeatable)
        repeatable_apply(!options->ticket.job);
}

char *const *run_nested_command(int argc, char **argv)
{
    CLEANUP_FREE const char **event_lists = memory_zeroed((size_t)argc, sizeof *event_lists);
    CLEANUP_FREE const char **wrappers = memory_zeroed((size_t)argc, sizeof *wrappers);
    struct launch_options options = {0};
    bool quiet = false;
    parse(argc, argv, &options, event_lists, wrappers, &quiet);
    if (options.output && !quiet)
        command_fail(error_create("%s is not written: this run is part of another `fathom run`",
                                  options.output),
                     0);
    source_choice_deinit(&options.sources);
    trace_request_deinit(&options.trace);
    return options.command;
}

int command_run(int argc, char **argv)
{
    CLEANUP_FREE const char **event_lists = memory_zeroed((size_t)argc, sizeof *event_lists);
    CLEANUP_FREE const char **wrappers = memory_zeroed((size_t)argc, sizeof *wrappers);
    struct launch_options options = {.sample_period_ns = SAMPLE_DEFAULT_PERIOD_NS};
    bool quiet = false;
    parse(argc, argv, &options, event_lists, wrappers, &quiet);

    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    struct error *error = catalog_load(&catalog);
    if (error) {
        unmeasured_run_if_rank(&options.ticket, options.command, error);
        return command_fail(error, EXIT_OWN_FAILURE);
    }
    options.catalog = catalog;
    options.on_program_end = progress_for_end_of_run();

    struct launch launch;
    error = launch_run(&options, &launch);
    if (!error && !quiet && launch.profile)
        error = summary_print(launch.profile, launch.saved_as, stderr);
    progress_end();
    launch_exit(&launch, error && command_fail(error, EXIT_OWN_FAILURE));
}
