// hpmcount: runs a program and reports on it as IBM's HPM Toolkit did.
#include <errno.h>
#include <libgen.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/large_stack.h"
#include "cli/options.h"
#include "cli/own_collector.h"
#include "cli/progress.h"
#include "launch/copied.h"
#include "launch/launch.h"
#include "launch/unmeasured.h"
#include "older/hpm/events.h"
#include "older/hpm/report.h"

static const struct command_line line = {
    .name = "hpmcount",
    .help = "Usage: hpmcount [-h] [-o FILE] [-s SET] [-e EVENT[,EVENT]...] PROGRAM [ARGUMENT]...\n"
            "Runs a program, then prints its resource usage, counts and metrics.\n"
            "\n"
            "  -h         print this help\n"
            "  -o FILE    write the report to FILE.PID, not to standard output\n"
            "  -s SET     1: floating point, loads, stores and TLB misses (the default)\n"
            "             2: level 1 data cache and TLB\n"
            "             3: level 1 and level 2 data caches\n"
            "             4: instruction flow and integer units\n"
            "             or any set that 'fathom list' shows\n"
            "  -e EVENTS  POWER3 event numbers, one for each counter from 0 on, or names such\n"
            "             as PM_CYC and flops\n"
            "\n"
            "Under a launcher (mpirun hpmcount PROGRAM) each line begins with its rank.\n"
            "What this machine cannot count is shown as n/a, with the cause at the end.\n"
            "'fathom run' also tells which functions and lines the time went to.\n\n"
            "Examples:\n"
            "  hpmcount ./solver\n"
            "  hpmcount -s 2 -o cache ./solver input.dat\n",
    .short_options = "+o:s:e:",
    .usage_status = EXIT_OWN_FAILURE,
};

struct request {
    struct arena arena;
    struct catalog *catalog;
    const char *file;
    name_list events;
    struct launch_options options;
};

// A number stands for an event of the counter whose place it has in the list.
static struct error *add_event(struct request *request, const char *event)
{
    if (event[strspn(event, "0123456789")] == '\0') {
        unsigned number = (unsigned)MIN_OF(strtoul(event, NULL, 10), UINT_MAX);
        const struct definition *definition;
        TRY(catalog_find_power_event(request->catalog, (unsigned)request->events.count, number,
                                     &definition));
        event = definition->name;
    }
    *array_push(&request->events) = event;
    return NULL;
}

static struct error *add_events(struct request *request, const char *list)
{
    // A raw event has commas of its own, and numbers may repeat, so only lists of those are split.
    if (strchr(list, '/'))
        return add_event(request, list);
    char *rest = arena_keep(&request->arena, text_copy(list));
    for (const char *event; (event = strsep(&rest, ","));) {
        if (!*event)
            return error_create("-e '%s' has an empty place", list);
        TRY(add_event(request, event));
    }
    return NULL;
}

// The file's name waits for the program's pid, so all that can be tried beforehand is its folder.
static struct error *check_folder(const char *file)
{
    CLEANUP_FREE char *name = text_format("%s.%d", file, getpid());
    if (access(name, F_OK) < 0 && errno != ENOENT)
        return error_from_errno(errno, "cannot write %s.PID", file);
    if (access(dirname(name), W_OK | X_OK) < 0)
        return error_from_errno(errno, "cannot write %s.PID", file);
    return NULL;
}

static struct error *parse(struct request *request, int argc, char **argv)
{
    struct launch_options *options = &request->options;
    *options = (struct launch_options){.discards_profile = true, .keeps_stdout = true};
    struct error *error = catalog_load(&request->catalog);
    for (int option; (option = options_next(&line, argc, argv)) != -1;) {
        if (option == 'o')
            request->file = optarg;
        else if (option == 's')
            options->set = optarg;
        else
            error = error ?: add_events(request, optarg);
    }
    if (optind == argc)
        options_reject(&line, "name a program to run");
    options->is_default_set = !options->set;
    options->set = options->set ?: HPM_DEFAULT_SET;
    options->command = argv + optind;
    TRY(error);
    options->catalog = request->catalog;
    options->event_lists = request->events.items;
    options->event_list_count = request->events.count;
    TRY(options_take_simulation(options));
    return request->file ? check_folder(request->file) : NULL;
}

static struct error *write_to(const struct analysis *analysis, int rank, FILE *out,
                              const char *name)
{
    if (out)
        render_hpmcount(analysis, rank, out);
    if (!out || fflush(out) != 0 || ferror(out))
        return error_from_errno(errno, "cannot write %s", name);
    return NULL;
}

// Ranks on different hosts may have the same pid.
static FILE *create_file(const char *stem, const struct launch *launch, char **path)
{
    *path = text_format("%s.%d", stem, launch->pid);
    FILE *file = fopen(*path, launch->rank < 0 ? "we" : "wxe");
    if (file || errno != EEXIST)
        return file;
    free(*path);
    *path = text_format("%s.%d.%d", stem, launch->pid, launch->rank);
    return fopen(*path, "we");
}

static struct error *report(const struct request *request, const struct launch *launch)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(launch->profile, &analysis));
    struct error *error;
    if (request->file) {
        CLEANUP_FREE char *path = NULL;
        CLEANUP_FCLOSE FILE *file = create_file(request->file, launch, &path);
        error = write_to(analysis, launch->rank, file, path);
    } else {
        // In one piece, so that a launcher does not mix it with other ranks' reports.
        static char buffer[1 << 16];
        (void)setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        error = write_to(analysis, launch->rank, stdout, "the report");
    }
    // The run may have taken days.
    if (error)
        render_hpmcount(analysis, launch->rank, stderr);
    return error;
}

static int measure(int argc, char **argv)
{
    static struct request request; // lasts until the exit, which launch_exit makes
    copied_return_to_installation("hpmcount", argv);
    struct error *error = parse(&request, argc, argv);
    if (error && request.options.command)
        unmeasured_run_if_rank(&request.options.ticket, request.options.command, error);
    if (error)
        return command_fail(error, EXIT_OWN_FAILURE);
    request.options.on_program_end = progress_for_end_of_run();
    struct launch launch;
    error = launch_run(&request.options, &launch);
    progress_end();
    if (!error && launch.profile)
        error = report(&request, &launch);
    bool failed = error != NULL;
    if (failed)
        command_fail(error, EXIT_OWN_FAILURE);
    launch_exit(&launch, failed);
}

int main(int argc, char **argv)
{
    return large_stack_run(measure, argc, argv);
}
