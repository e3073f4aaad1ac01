// fathom report: shows a profile.
#include "base/cleanup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/profile_operand.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "collect/parallel/leftovers.h"
#include "render/csv.h"
#include "render/json.h"
#include "render/loops.h"
#include "render/parallel/breakdown.h"
#include "render/text.h"

enum {
    DEFAULT_ROWS = 12,
    DEFAULT_VIEWS = TEXT_OVERVIEW | TEXT_REGIONS | TEXT_ROOFLINE | TEXT_MEMORY | TEXT_FLAT |
                    TEXT_LOOPS | TEXT_DATA | TEXT_TREE | TEXT_SOURCE | TEXT_PROCESSES,
    PARALLEL_VIEWS = TEXT_OPERATIONS | TEXT_BALANCE | TEXT_MATRIX,

    OPTION_JSON = 256,
    OPTION_CSV,
    OPTION_SUMMARY,
    OPTION_PERCENT,
    OPTION_ALL,
    OPTION_BY_RANK,
    OPTION_BY_THREAD,
    OPTION_ASSEMBLY,
    OPTION_VIEW = 512, // plus the view
};

static const struct command_line line = {
    .name = "fathom report",
    .help = "Usage: fathom report FILE [OPTION]...\n"
            "Shows a profile: by default its overview, regions, flat profile, loops, data,\n"
            "call tree, source and processes; for a parallel run, its load balance,\n"
            "operations and matrix too.\n"
            "\n"
            "Views, which can be combined:\n"
            "  --overview     the main figures, and findings with advice\n"
            "  --regions      the regions that the program marked, also by process and thread\n"
            "  --flat         time and counts by function, module and line\n"
            "  --loops        the hot loops, nested, with their entries and iterations\n"
            "  --data         misses and memory traffic by variable and allocation\n"
            "  --assembly [FUNCTION]\n"
            "                 the instructions of the hot code, or of that function\n"
            "  --tree         the call tree, with time off the CPU apart\n"
            "  --threads      a call tree for each thread\n"
            "  --source       the hot lines in their source files\n"
            "  --processes    time and counts by process and thread\n"
            "  --phases       the fast and slow phases of the run, with their functions\n"
            "  --placement    binding, migrations, peak memory and I/O of each rank and thread\n"
            "  --counts       every metric, count and resource figure, with its source\n"
            "  --settings     the machine, libraries, compiler flags and environment\n"
            "  --roofline     hot functions, loops and regions against the machine's limits\n"
            "  --memory       the machine's memory traffic by socket and channel\n"
            "  --operations   time by class, operation and line of MPI, OpenSHMEM and OpenMP\n"
            "  --balance      the lines whose time varies across ranks or threads\n"
            "  --matrix       which rank sent how much to which\n"
            "  --by-rank ROW, --by-thread ROW\n"
            "                 the time of each in a class, operation, function or FILE:LINE\n"
            "\n"
            "  --percent      show sampled times as shares\n"
            "  -n, --rows N   show at most N rows of a table (12)\n"
            "  --all          show all rows and whole source files; by itself, more views too\n"
            "\n"
            "Other forms:\n"
            "  --summary      the one screen that 'fathom run' prints\n"
            "  --json         everything, as one object\n"
            "  --csv TABLE    one table, such as run, counts, functions, lines, loops or\n"
            "                 sites; an unknown name lists them all\n"
            "\n"
            "Examples:\n"
            "  fathom report lmp.fathom --tree --percent\n"
            "  fathom report lmp.fathom --csv functions > functions.csv\n",
    .short_options = "n:",
    .long_options =
        (const struct option[]){
            {"overview", no_argument, NULL, OPTION_VIEW + TEXT_OVERVIEW},
            {"regions", no_argument, NULL, OPTION_VIEW + TEXT_REGIONS},
            {"flat", no_argument, NULL, OPTION_VIEW + TEXT_FLAT},
            {"loops", no_argument, NULL, OPTION_VIEW + TEXT_LOOPS},
            {"data", no_argument, NULL, OPTION_VIEW + TEXT_DATA},
            {"assembly", optional_argument, NULL, OPTION_ASSEMBLY},
            {"tree", no_argument, NULL, OPTION_VIEW + TEXT_TREE},
            {"threads", no_argument, NULL, OPTION_VIEW + TEXT_THREAD_TREES},
            {"source", no_argument, NULL, OPTION_VIEW + TEXT_SOURCE},
            {"processes", no_argument, NULL, OPTION_VIEW + TEXT_PROCESSES},
            {"phases", no_argument, NULL, OPTION_VIEW + TEXT_PHASES},
            {"placement", no_argument, NULL, OPTION_VIEW + TEXT_PLACEMENT},
            {"counts", no_argument, NULL, OPTION_VIEW + TEXT_COUNTS},
            {"settings", no_argument, NULL, OPTION_VIEW + TEXT_SETTINGS},
            {"roofline", no_argument, NULL, OPTION_VIEW + TEXT_ROOFLINE},
            {"memory", no_argument, NULL, OPTION_VIEW + TEXT_MEMORY},
            {"operations", no_argument, NULL, OPTION_VIEW + TEXT_OPERATIONS},
            {"balance", no_argument, NULL, OPTION_VIEW + TEXT_BALANCE},
            {"matrix", no_argument, NULL, OPTION_VIEW + TEXT_MATRIX},
            {"by-rank", required_argument, NULL, OPTION_BY_RANK},
            {"by-thread", required_argument, NULL, OPTION_BY_THREAD},
            {"percent", no_argument, NULL, OPTION_PERCENT},
            {"rows", required_argument, NULL, 'n'},
            {"all", no_argument, NULL, OPTION_ALL},
            {"summary", no_argument, NULL, OPTION_SUMMARY},
            {"json", no_argument, NULL, OPTION_JSON},
            {"csv", required_argument, NULL, OPTION_CSV},
            {0},
        },
    .usage_status = EXIT_USAGE,
};

struct request {
    const char *path;
    int form; // the option that chose it, or 0 for text
    const struct report_table *table;
    struct text_options text;
    bool has_default_views;
    const char *row; // to break down
    bool by_thread;
    bool wants_assembly;
    const char *function; // whose assembly to show, or NULL for the hot code
};

static void take_option(struct request *request, int option)
{
    if (option >= OPTION_VIEW) {
        request->text.views |= (unsigned)(option - OPTION_VIEW);
    } else if (option == OPTION_ASSEMBLY) {
        request->wants_assembly = true;
        request->function = optarg;
    } else if (option == OPTION_PERCENT) {
        request->text.percent = true;
    } else if (option == 'n' || option == OPTION_ALL) {
        request->text.rows = option == 'n' ? options_rows(&line, optarg) : SIZE_MAX;
    } else if (option == OPTION_BY_RANK || option == OPTION_BY_THREAD) {
        if (request->row)
            options_reject(&line, "give only one --by-rank or --by-thread");
        request->row = optarg;
        request->by_thread = option == OPTION_BY_THREAD;
    } else if (request->form) {
        options_reject(&line, "give only one of --summary, --json and --csv");
    } else {
        request->form = option;
        struct error *error = option == OPTION_CSV ? csv_find_table(optarg, &request->table) : NULL;
        if (error)
            exit(command_fail(error, EXIT_USAGE));
    }
}

static struct request parse(int argc, char **argv)
{
    struct request request = {0};
    const char *after_assembly = NULL;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        after_assembly = option == OPTION_ASSEMBLY && !optarg ? argv[optind] : after_assembly;
        take_option(&request, option);
    }
    // getopt takes an optional argument only after '='. The word after --assembly is a function if
    // another names the profile.
    for (int i = optind; i < argc && argc - optind == 2; i++) {
        if (argv[i] == after_assembly) {
            request.function = after_assembly;
            argv[i] = argv[optind++];
        }
    }
    if (argc - optind != 1)
        options_reject(&line, optind == argc ? "name a profile" : "name only one profile");
    profile_operands_resolve(argv + optind, 1);
    request.path = argv[optind];

    struct text_options *text = &request.text;
    bool names_view = text->views || request.row || request.wants_assembly;
    if (request.form && (names_view || text->percent || text->rows))
        options_reject(&line, "--summary, --json and --csv take no other option");
    request.has_default_views = !names_view;
    if (request.has_default_views)
        text->views = DEFAULT_VIEWS | (text->rows == SIZE_MAX ? TEXT_COUNTS | TEXT_SETTINGS : 0);
    if (!text->rows)
        text->rows = DEFAULT_ROWS;
    text->width = terminal_width(stdout);
    text->bold = terminal_allows_bold(stdout);
    return request;
}

static struct error *show_text(const struct analysis *analysis, const struct request *request)
{
    struct text_options text = request->text;
    if (request->has_default_views && analysis->profile->site_times.count)
        text.views |= PARALLEL_VIEWS & (analysis->profile->transfers.count ? ~0 : ~TEXT_MATRIX);
    if (request->has_default_views && analysis->phases.all.count > 1)
        text.views |= TEXT_PHASES;
    if (request->has_default_views && (analysis->profile->run.ranks || text.rows == SIZE_MAX))
        text.views |= TEXT_PLACEMENT;
    render_text(analysis, &text, stdout);
    if (request->wants_assembly)
        TRY(render_assembly(analysis, request->function, &text, text.views, stdout));
    return request->row
               ? render_breakdown(analysis, request->row, request->by_thread, &text, stdout)
               : NULL;
}

static struct error *show(const struct request *request)
{
    progress_begin("reading the profile");
    if (request->form == OPTION_SUMMARY)
        return summary_print(request->path, request->path, stdout);
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(request->path, &analysis));
    progress_yield_to(stdout);
    if (request->form == OPTION_JSON)
        render_json(analysis, stdout);
    else if (request->form == OPTION_CSV)
        render_csv(analysis, request->table, stdout);
    else
        return show_text(analysis, request);
    return NULL;
}

int command_report(int argc, char **argv)
{
    struct request request = parse(argc, argv);
    struct error *error = show(&request);
    return error ? command_fail(leftovers_hint(error, request.path), EXIT_FAILURE) : 0;
}
