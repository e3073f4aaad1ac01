// fathom export: writes a profile's trace or stacks for other tools.
#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/install.h"
#include "catalog/names.h"
#include "cli/commands.h"
#include "cli/exporting.h"
#include "cli/options.h"
#include "cli/profile_operand.h"
#include "cli/progress.h"
#include "collect/output.h"
#include "render/export/folded.h"
#include "render/export/perfetto.h"

enum format {
    FORMAT_OTF2,
    FORMAT_PERFETTO,
    FORMAT_FOLDED,
    FORMAT_UNSET,
};

enum {
    OPTION_TIME = 256,
    OPTION_BY,
};

static const struct command_line line = {
    .name = "fathom export",
    .help = "Usage: fathom export FILE --format=FORMAT [-o PATH] [OPTION]...\n"
            "Writes a profile for other tools. OTF2 and Perfetto are timelines, and need a run\n"
            "with --trace. Folded stacks are for flame graphs, in microseconds.\n\n"
            "  -f, --format FORMAT  otf2, perfetto or folded\n"
            "  -o, --output PATH    a file (default: standard output); for OTF2 a folder, or\n"
            "                       NAME.otf2\n"
            "      --time TIME      what stacks show: cpu (default), off-cpu or all\n"
            "      --by PART        keep the stacks of each process or thread apart\n\n"
            "Examples:\n"
            "  fathom export solver.fathom --format=otf2 -o solver-otf2\n"
            "  fathom export solver.fathom --format=perfetto -o solver.json\n"
            "  fathom export solver.fathom --format=folded | flamegraph.pl > solver.svg\n",
    .short_options = "f:o:",
    .long_options = (const struct option[]){{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"time", required_argument, NULL, OPTION_TIME},
                                            {"by", required_argument, NULL, OPTION_BY},
                                            {0}},
    .usage_status = EXIT_USAGE,
};

struct request {
    char *profile;
    const char *output; // NULL: standard output
    enum format format;
    enum folded_time time;
    enum folded_root root;
};

// The place of `optarg` among the names, which end with NULL.
static unsigned choose(const char *option, const char **names)
{
    name_list known = {.items = names};
    for (; names[known.count]; known.count++)
        if (strcasecmp(optarg, names[known.count]) == 0)
            return (unsigned)known.count;
    struct arena arena = {0};
    options_reject(&line, "%s takes one of %s, not '%s'", option,
                   name_list_join(&known, ", ", &arena), optarg);
}

static struct request parse(int argc, char **argv)
{
#define X(constant, name) name,
    static const char *times[] = {FOLDED_TIMES(X) NULL}, *roots[] = {FOLDED_ROOTS(X) NULL};
#undef X
    static const char *formats[] = {"otf2", "perfetto", "folded", NULL};
    struct request request = {.format = FORMAT_UNSET};
    bool shapes_stacks = false;
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        shapes_stacks |= option == OPTION_TIME || option == OPTION_BY;
        if (option == 'f')
            request.format = choose("--format", formats);
        else if (option == 'o')
            request.output = strcmp(optarg, "-") == 0 ? NULL : optarg;
        else if (option == OPTION_TIME)
            request.time = choose("--time", times);
        else
            request.root = choose("--by", roots);
    }
    if (argc - optind != 1)
        options_reject(&line, optind == argc ? "name a profile" : "name only one profile");
    profile_operands_resolve(argv + optind, 1);
    request.profile = argv[optind];
    if (request.format == FORMAT_UNSET)
        options_reject(&line, "choose --format=otf2, --format=perfetto or --format=folded");
    if (shapes_stacks && request.format != FORMAT_FOLDED)
        options_reject(&line, "--time and --by are for --format=folded");
    if (request.format == FORMAT_OTF2 && (!request.output || !*request.output))
        options_reject(&line, "OTF2 is several files: name a folder or NAME.otf2 with -o");
    if (request.output && is_same_file(request.output, request.profile))
        options_reject(&line, "-o names the profile itself");
    return request;
}

// Loading the OTF2 library would slow the start of every command.
static struct error *hand_over_to_otf2(const struct request *request)
{
    CLEANUP_FREE char *path = install_path("libexec/fathom-otf2");
    if (access(path, F_OK) != 0)
        return error_create(
            "this build lacks OTF2; install libopen-trace-format2-dev, and build fathom again");
    execl(path, "fathom", request->profile, request->output, NULL);
    return error_from_errno(errno, "cannot start %s", path);
}

struct export
{
    const struct request *request;
    struct export_source *source;
};

static struct error *print(const void *content, FILE *out)
{
    const struct export *export = content;
    const struct request *request = export->request;
    progress_yield_to(out);
    return request->format == FORMAT_FOLDED
               ? render_folded(export->source->profile, request->time, request->root, out)
               : render_perfetto(export->source->trace, out);
}

static struct error *carry_out(const struct request *request)
{
    if (request->format == FORMAT_OTF2)
        return hand_over_to_otf2(request);
    CLEANUP(export_source_deinit) struct export_source source = {0};
    TRY(export_source_init(&source, request->profile, request->format != FORMAT_FOLDED));
    if (!request->output)
        return print(&(struct export){request, &source}, stdout);
    CLEANUP(output_deinit) struct output output = {0};
    TRY(output_init(&output, request->output, ""));
    output.audience = (struct audience){.sources = &request->profile, .source_count = 1};
    return output_print(&output, print, &(struct export){request, &source});
}

int command_export(int argc, char **argv)
{
    struct request request = parse(argc, argv);
    (void)signal(SIGXFSZ, SIG_IGN); // so that a draft is removed
    struct error *error = carry_out(&request);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
