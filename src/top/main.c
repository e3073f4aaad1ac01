// fathom top: live rates and vector use of running tasks.
#include <limits.h>

#include "base/cleanup.h"
#include "base/large_stack.h"
#include "top/exposition.h"
#include "top/views.h"

enum {
    DEFAULT_MOST_SERIES = 1000,

    OPTION_CHILDREN = 256,
    OPTION_PROCESSES,
    OPTION_BUSY,
    OPTION_JSON,
    OPTION_PLAIN,
    OPTION_WHY,
    OPTION_STEP,
    OPTION_SLOW_MFLOPS,
    OPTION_SLOW_VOPRAT,
    OPTION_SLOW_FOR,
    OPTION_LISTEN,
    OPTION_TEXTFILE,
    OPTION_MAX_SERIES,
};

static const struct command_line line = {
    .name = "fathom top",
    .help = "Usage: fathom top [OPTION]... [INTERVALS]\n"
            "Shows the rates and vector use of your running tasks, or for root of all, without\n"
            "stopping them. On a terminal it fills the screen; press ? there for its keys.\n"
            "\n"
            "  -d, --delay SECONDS    the length of an interval (2)\n"
            "  -n, --node NODE        only this node: 0, NUMA0 or VE0; it can be repeated\n"
            "  -p, --pid PID,...      only these processes; it can be repeated\n"
            "      --children         and all that they start\n"
            "      --processes        a row for each process, not each thread\n"
            "      --busy             only tasks that use 1% of a core or more\n"
            "\n"
            "      --plain            print each interval, as when the output is no terminal\n"
            "      --why              the same, and say why a column has a dash\n"
            "      --json             print one object for each interval\n"
            "  -q, --quiet            print nothing\n"
            "      --step             end an interval at each line of input, not after the delay\n"
            "  -o, --output FILE      record a profile, for 'fathom report --phases'\n"
            "\n"
            "      --slow-mflops N    mark threads that stay busy below N MFLOPS\n"
            "      --slow-voprat N    mark threads that stay busy below a vector ratio of N%\n"
            "      --slow-for N       for N intervals in a row (3)\n"
            "\n"
            "      --listen [HOST:]PORT  serve /metrics to Prometheus (HOST: 127.0.0.1)\n"
            "      --textfile FILE    keep the same in FILE, for node_exporter\n"
            "      --max-series N     sum the jobs that would take more than N series (1000)\n"
            "\n"
            "Examples:\n"
            "  fathom top -d 5 --slow-mflops 500\n"
            "  fathom top -q -p 4711 -o job.fathom\n",
    .short_options = "d:n:p:o:q",
    .long_options =
        (const struct option[]){
            {"delay", required_argument, NULL, 'd'},
            {"node", required_argument, NULL, 'n'},
            {"pid", required_argument, NULL, 'p'},
            {"output", required_argument, NULL, 'o'},
            {"quiet", no_argument, NULL, 'q'},
            {"children", no_argument, NULL, OPTION_CHILDREN},
            {"processes", no_argument, NULL, OPTION_PROCESSES},
            {"busy", no_argument, NULL, OPTION_BUSY},
            {"json", no_argument, NULL, OPTION_JSON},
            {"plain", no_argument, NULL, OPTION_PLAIN},
            {"why", no_argument, NULL, OPTION_WHY},
            {"step", no_argument, NULL, OPTION_STEP},
            {"slow-mflops", required_argument, NULL, OPTION_SLOW_MFLOPS},
            {"slow-voprat", required_argument, NULL, OPTION_SLOW_VOPRAT},
            {"slow-for", required_argument, NULL, OPTION_SLOW_FOR},
            {"listen", required_argument, NULL, OPTION_LISTEN},
            {"textfile", required_argument, NULL, OPTION_TEXTFILE},
            {"max-series", required_argument, NULL, OPTION_MAX_SERIES},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

struct request {
    struct session session;
    struct row_choice choice;
    int form; // the option that chose it, or 0
    bool explains;
    const char *recording;
    const char *address;
    const char *textfile;
    size_t most_series;
};

static void add_pids(pid_list *pids, const char *text)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list words = {0};
    // Lists from pgrep have line ends, and those from pidof blanks.
    char *list = arena_keep(&arena, text_copy(text));
    for (const char *word; (word = strsep(&list, ", \t\r\n"));)
        if (*word)
            *array_push(&words) = word;
    if (!words.count)
        options_reject(&line, "the list of pids is empty");
    array_for_each (word, &words)
        *array_push(pids) = (pid_t)option_count(&line, "a pid", *word, INT_MAX);
}

static void take_form(struct request *request, int form)
{
    if (request->form && request->form != form)
        options_reject(&line, "give only one of --plain, --json and --quiet");
    request->form = form;
}

static void take_option(struct request *request, int option)
{
    struct watch_options *watch = &request->session.watch;
    switch (option) {
    case 'p':
        add_pids(&watch->pids, optarg);
        break;
    case 'o':
        request->recording = optarg;
        break;
    case OPTION_CHILDREN:
        watch->with_children = true;
        break;
    case OPTION_PROCESSES:
        request->choice.by_process = true;
        break;
    case OPTION_BUSY:
        request->choice.busy_only = true;
        break;
    case OPTION_WHY:
        request->explains = true;
        break;
    case OPTION_STEP:
        request->session.steps_on_input = true;
        break;
    case OPTION_SLOW_MFLOPS:
        watch->slow.mflops = option_number(&line, "--slow-mflops", optarg, 1e12);
        break;
    case OPTION_SLOW_VOPRAT:
        watch->slow.vector_percent = option_number(&line, "--slow-voprat", optarg, 100);
        break;
    case OPTION_SLOW_FOR:
        watch->slow.intervals = (unsigned)option_count(&line, "--slow-for", optarg, INT_MAX);
        break;
    case OPTION_LISTEN:
        request->address = optarg;
        break;
    case OPTION_TEXTFILE:
        request->textfile = optarg;
        break;
    case OPTION_MAX_SERIES:
        request->most_series = option_count(&line, "--max-series", optarg, INT_MAX);
        break;
    default:
        if (!session_take_option(&request->session, &line, option))
            take_form(request, option);
    }
}

static void parse(struct request *request, int argc, char **argv)
{
    for (int option; (option = options_next(&line, argc, argv)) != -1;)
        take_option(request, option);
    session_take_operands(&request->session, &line, argc, argv);
    if (request->most_series < exposition_fewest_series())
        options_reject(&line, "--max-series must be at least %zu", exposition_fewest_series());
    if (request->session.watch.with_children && !request->session.watch.pids.count)
        options_reject(&line, "--children needs -p");
    if (request->form == 'q' && !request->recording && !request->address && !request->textfile)
        options_reject(&line, "--quiet leaves no output; add -o, --listen or --textfile");
}

// A job in the background would be stopped for touching the terminal.
static bool can_fill_screen(const struct request *request)
{
    return !request->form && !request->explains && !request->session.steps_on_input &&
           isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static struct view *terminal_view(struct request *request)
{
    struct view *screen = NULL;
#if HAS_NCURSES
    if (can_fill_screen(request))
        screen = screen_view(&request->choice, request->session.watch.delay_ns);
#else
    if (can_fill_screen(request))
        command_fail(error_create("this build lacks ncurses, so it prints plain intervals"), 0);
#endif
    if (request->form == OPTION_JSON)
        return json_view(&request->choice);
    return screen ?: table_view(&request->choice, request->explains);
}

static struct error *open_views(struct request *request, char *const *command)
{
    __auto_type views = &request->session.views;
    if (request->textfile)
        TRY(textfile_view(request->textfile, request->most_series, array_push(views)));
#if HAS_MICROHTTPD
    if (request->address)
        TRY(server_view(request->address, request->most_series, array_push(views)));
#else
    if (request->address)
        return error_create("this build lacks libmicrohttpd, which --listen needs; use --textfile");
#endif
    if (request->recording)
        TRY(recording_view(request->recording, command, array_push(views)));
    if (request->form != 'q')
        *array_push(views) = terminal_view(request);
    return NULL;
}

static int run(int argc, char **argv)
{
    // Parsing reorders the arguments.
    CLEANUP_FREE char **command = memory_zeroed((size_t)argc + 2, sizeof *command);
    memcpy(command + 1, argv, (size_t)argc * sizeof *argv);
    command[0] = "fathom";
    command[1] = "top";
    struct request request = {SESSION_DEFAULTS, .most_series = DEFAULT_MOST_SERIES};
    parse(&request, argc, argv);
    struct watch *watch = NULL;
    struct error *error = watch_create(&request.session.watch, &watch) ?: open_views(&request, command) ?:
                          session_run(&request.session, watch);
    return session_finish(&request.session, watch, error);
}

int main(int argc, char **argv)
{
    return large_stack_run(run, argc, argv);
}
