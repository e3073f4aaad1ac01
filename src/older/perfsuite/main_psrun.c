// psrun: runs a program and writes PerfSuite's XML report on it.
#include <errno.h>
#include <libgen.h>

#include "base/cleanup.h"
#include "base/large_stack.h"
#include "cli/options.h"
#include "cli/own_collector.h"
#include "cli/progress.h"
#include "launch/copied.h"
#include "launch/unmeasured.h"
#include "older/perfsuite/event_list.h"
#include "older/perfsuite/file.h"

enum {
    OPTION_MD5 = 256,
    OPTION_RESOURCE,
};

static const struct command_line line = {
    .name = "psrun",
    .help = "Usage: psrun [OPTION]... PROGRAM [ARGUMENT]...\n"
            "Runs a program and writes its counts to PROGRAM.PID.xml, which psprocess shows.\n"
            "\n"
            "  -c, --config FILE      PerfSuite's XML list of events\n"
            "  -d, --domain DOMAIN    user (the default), kernel or all\n"
            "  -o, --output PREFIX    write PREFIX.PID.xml\n"
            "  -f, --fork             also a report for each process that it starts\n"
            "  -p, --pthreads         a report for each thread, not one for the process\n"
            "  -F, --format FORMAT    xml (the default) or text\n"
            "  -a, --annotation TEXT  a remark to keep in the report\n"
            "      --md5              record the checksum of the program's file\n"
            "  -S, --signals LIST     accepted; the report is written after any signal\n"
            "  -t, --threshold N      accepted; it is for profiles, which 'fathom run' takes\n"
            "\n"
            "Examples:\n"
            "  psrun -c events.xml ./solver input.dat\n",
    .short_options = "+c:d:o:fpF:a:S:t:",
    .long_options =
        (const struct option[]){
            {"config", required_argument, NULL, 'c'},
            {"domain", required_argument, NULL, 'd'},
            {"output", required_argument, NULL, 'o'},
            {"fork", no_argument, NULL, 'f'},
            {"pthreads", no_argument, NULL, 'p'},
            {"format", required_argument, NULL, 'F'},
            {"annotation", required_argument, NULL, 'a'},
            {"signals", required_argument, NULL, 'S'},
            {"threshold", required_argument, NULL, 't'},
            {"md5", no_argument, NULL, OPTION_MD5},
            {"resource", optional_argument, NULL, OPTION_RESOURCE},
            {"resourceonly", optional_argument, NULL, OPTION_RESOURCE},
            {0},
        },
    .usage_status = EXIT_OWN_FAILURE,
};

struct request {
    struct catalog *catalog;
    struct tool_events events;
    struct launch_options options;
    bool by_process;
    bool by_thread;
    bool with_checksum;
};

// As PerfSuite's did, options become variables, which a program that links its library obeys too.
static void take_option(struct request *request, int option)
{
    static const struct {
        int option;
        const char *name;
    } variables[] = {{'c', "PS_HWPC_CONFIG"},
                     {'d', "PS_HWPC_DOMAIN"},
                     {'o', "PS_HWPC_FILE"},
                     {'F', "PS_HWPC_FORMAT"},
                     {'a', "PS_HWPC_ANNOTATION"}};
    if (option == 'F' && strcasecmp(optarg, "xml") != 0 && strcasecmp(optarg, "text") != 0)
        options_reject(&line, "-F takes xml or text, not '%s'", optarg);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (option == variables[i].option)
            setenv(variables[i].name, optarg, true);
    }
    if (option == OPTION_RESOURCE)
        command_fail(error_create("no resource report is written; `fathom top` watches a run"), 0);
    request->by_process |= option == 'f';
    request->by_thread |= option == 'p';
    request->with_checksum |= option == OPTION_MD5;
}

static struct error *check_folder(void)
{
    CLEANUP_FREE char *name = text_format("%s.PID.xml", getenv("PS_HWPC_FILE") ?: "PROGRAM");
    CLEANUP_FREE char *folder = text_copy(name);
    return access(dirname(folder), W_OK | X_OK) == 0
               ? NULL
               : error_from_errno(errno, "cannot write %s", name);
}

static struct error *parse(struct request *request, int argc, char **argv)
{
    for (int option; (option = options_next(&line, argc, argv)) != -1;)
        take_option(request, option);
    if (optind == argc)
        options_reject(&line, "name a program to run");
    request->options.command = argv + optind;
    TRY(catalog_load(&request->catalog));
    event_list_choose(&request->events, request->catalog);
    if (request->events.problem)
        return error_create("%s", request->events.problem);
    request->options = (struct launch_options){
        .command = argv + optind, .discards_profile = true, .catalog = request->catalog};
    options_take_events(&request->options, &request->events);
    TRY(options_take_simulation(&request->options));
    return check_folder();
}

static struct error *report_process(const struct request *request, const struct analysis *analysis,
                                    const struct scope *process)
{
    // The run knows more of a process that was alone in it, such as its usage after a signal.
    const struct scope *whole = analysis->run.child_count == 1 ? &analysis->run : process;
    struct report_source source = {
        .analysis = analysis,
        .process = process->id,
        .subject = &whole->subject,
        .events = &request->events,
        .collector = "psrun",
        .with_checksum = request->with_checksum,
    };
    if (!request->by_thread || process->child_count <= 1)
        return perfsuite_file_write(source, "");
    for (const struct scope *thread = process->first_child; thread; thread = thread->next_sibling) {
        source.subject = &thread->subject;
        TRY(perfsuite_file_write(source, ""));
        source.thread++;
    }
    return NULL;
}

static struct error *report(const struct request *request, const struct launch *launch)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(launch->profile, &analysis));
    for (const struct scope *process = analysis->run.first_child; process;
         process = process->next_sibling) {
        if (request->by_process ||
            analysis->profile->processes.items[process->id].pid == launch->pid)
            TRY(report_process(request, analysis, process));
    }
    return NULL;
}

static int measure(int argc, char **argv)
{
    static struct request request; // lasts until the exit, which launch_exit makes
    copied_return_to_installation("psrun", argv);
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
    launch_exit(&launch, error && command_fail(error, EXIT_OWN_FAILURE));
}

int main(int argc, char **argv)
{
    return large_stack_run(measure, argc, argv);
}
