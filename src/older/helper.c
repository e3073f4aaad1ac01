#include "older/helper.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/report_request.h"
#include "cli/options.h"
#include "cli/own_collector.h"

// After the program's name: PID PROFILE FOLDER WORD...
enum {
    ARGUMENT_PID = 1,
    ARGUMENT_PROFILE,
    ARGUMENT_FOLDER,
    ARGUMENT_WORDS,
};

const char *request_text(const struct report_request *request, const char *name)
{
    size_t length = strlen(name);
    for (char *const *word = request->words; *word; word++) {
        if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    }
    return "";
}

long long request_number(const struct report_request *request, const char *name)
{
    return strtoll(request_text(request, name), NULL, 10);
}

// Ours are the collector's, and the program may have changed its own.
static void take_variables(const char *pattern, char *const *words)
{
    for (size_t i = 0; environ[i];) {
        CLEANUP_FREE char *name = memory_checked(strndup(environ[i], strcspn(environ[i], "=")));
        if (fnmatch(pattern, name, FNM_EXTMATCH) != 0 || !strchr(environ[i], '=') || unsetenv(name))
            i++;
    }
    for (; *words; words++) {
        if (fnmatch(pattern, *words, FNM_EXTMATCH) == 0)
            putenv(*words);
    }
}

static struct error *answer_events(const struct older_tool *tool)
{
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    CLEANUP(tool_events_deinit) struct tool_events events = {0};
    TRY(catalog_load(&catalog));
    tool->choose(&events, catalog);
    if (events.problem)
        command_fail(error_create("%s; event set %s is used", events.problem, events.set), 0);
    printf("%cevents=%s%c%d%c", '\0', tool_events_pack(&events), '\0', events.problem != NULL,
           '\0');
    tool_events_write_sums(&events, catalog, stdout);
    return NULL;
}

static struct error *answer_report(const struct older_tool *tool, struct report_request *request)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(analysis_create(request->profile, &analysis));
    request->analysis = analysis;
    for (size_t id = 1; id < analysis->profile->processes.count; id++) {
        if (analysis->profile->processes.items[id].pid == request->pid)
            request->process = (profile_id)id;
    }
    if (!request->process)
        return error_create("the profile has no process %d", request->pid);
    tool_events_unpack(&request->events, request_text(request, "events"));
    struct error *error = tool->report(request);
    tool_events_deinit(&request->events);
    if (!error)
        putchar('\0');
    return error;
}

int helper_main(const struct older_tool *tool, int argc, char **argv)
{
    program_invocation_short_name = "fathom";
    if (argc == 3 && strcmp(argv[1], OWN_COLLECTOR_OPTION) == 0)
        return own_collector_serve(argv[2], tool->choose);
    if (argc < ARGUMENT_WORDS)
        return command_fail(error_create("%s is started by fathom's libraries", argv[0]),
                            EXIT_USAGE);
    if (chdir(argv[ARGUMENT_FOLDER]) != 0)
        command_fail(error_from_errno(errno, "the program's folder is out of reach, so the one in "
                                             "which it started is used"),
                     0);
    take_variables(tool->variables, argv + ARGUMENT_WORDS);
    struct report_request request = {
        .pid = (int)strtol(argv[ARGUMENT_PID], NULL, 10),
        .profile = argv[ARGUMENT_PROFILE],
        .words = argv + ARGUMENT_WORDS,
    };
    struct error *error = *request.profile ? answer_report(tool, &request) : answer_events(tool);
    return error ? command_fail(error, EXIT_OWN_FAILURE) : 0;
}
