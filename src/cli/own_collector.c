#include "cli/own_collector.h"

#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "launch/descriptors.h"
#include "launch/linked.h"
#include "launch/preparation.h"
#include "ledger/sample.h"
#include "sources/caches.h"

// The program runs whatever is wrong, so it is better measured in some way than not at all.
static void go_on_after(struct error *error)
{
    if (!error)
        return;
    command_fail(error_create("%s; the default is used", error->message), 0);
    error_destroy(error);
}

struct error *options_take_simulation(struct launch_options *options)
{
    const char *mode = environment_text("FATHOM_SIMULATE");
    const char *caches = environment_text("FATHOM_CACHES");
    struct simulation_request request = {0};
    if (mode && !simulation_choice_parse(mode, &request.choice))
        return error_create("FATHOM_SIMULATE takes sampled, full or off, not '%s'", mode);
    if (caches)
        TRY(error_wrap(caches_parse(caches, request.caches), "FATHOM_CACHES=%s", caches));
    options->simulation = request;
    return NULL;
}

static void read_environment(struct launch_options *options)
{
    static const char *events;
    const char *counters = environment_text("FATHOM_COUNTERS");
    const char *rate = environment_text("FATHOM_SAMPLE_RATE");
    if (counters && !counters_choice_parse(counters, &options->counters))
        go_on_after(
            error_create("FATHOM_COUNTERS takes auto, hardware, exact or off, not '%s'", counters));
    if (rate && !sample_period_parse(rate, &options->sample_period_ns))
        go_on_after(error_create("FATHOM_SAMPLE_RATE takes a whole number from 0 to %d, not '%s'",
                                 HIGHEST_SAMPLE_RATE, rate));
    go_on_after(options_take_simulation(options));
    options->output = environment_text("FATHOM_OUTPUT");
    options->set = environment_text("FATHOM_SET");
    events = environment_text("FATHOM_EVENTS");
    options->event_lists = &events;
    options->event_list_count = events != NULL;
}

void options_take_events(struct launch_options *options, struct tool_events *events)
{
    name_list counted = tool_events_counted(events);
    options->set = events->set ?: TOOL_EVENTS_BARE_SET;
    options->is_default_set = events->is_default;
    options->event_lists = counted.items;
    options->event_list_count = counted.count;
}

static struct error *start(struct linked *linked, struct launch_options *options,
                           event_chooser *chooser)
{
    struct catalog *catalog;
    TRY(catalog_load(&catalog));
    options->catalog = catalog;
    read_environment(options);
    if (chooser) {
        options->discards_profile = !options->output;
        // A mistake in the choice is named later, when the library asks for the events.
        static struct tool_events events;
        chooser(&events, catalog);
        options_take_events(options, &events);
    }
    struct error *error = linked_prepare(linked, options);
    if (error) {
        go_on_after(error);
        options->set = NULL;
        options->event_list_count = 0;
        options->simulation = (struct simulation_request){0};
        if (options->counters == COUNTERS_EXACT)
            options->counters = COUNTERS_AUTO;
        TRY(linked_prepare(linked, options));
    }
    return linked_start(linked, options);
}

static const char *name_to_show(const char *path, const char *named)
{
    if (!named)
        return basename(path);
    return is_same_file(named, path) ? named : path;
}

int own_collector_serve(const char *pid, event_chooser *chooser)
{
    // Both last until the exit.
    static struct linked linked;
    static struct launch_options options = {.sample_period_ns = SAMPLE_DEFAULT_PERIOD_NS};
    linked.pid = (pid_t)strtol(pid, NULL, 10);
    program_invocation_short_name = "fathom";
    (void)signal(SIGCHLD, SIG_DFL);
    descriptors_fill_standard();
    prepare_own_limits();
    struct error *error =
        error_wrap(start(&linked, &options, chooser), "this program is not measured");
    CLEANUP_FREE char *path = NULL;
    error = error ?: linked_collect(&linked, &options, &path);
    const char *quiet = environment_text("FATHOM_QUIET");
    if (!error && path && !chooser && (!quiet || strcmp(quiet, "0") == 0))
        error = summary_print(path, name_to_show(path, options.output), stderr);
    int status = error ? command_fail(error, EXIT_OWN_FAILURE) : 0;
    // The program should not wait while events are closed.
    close(STDERR_FILENO);
    return status;
}
