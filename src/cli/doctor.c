// fathom doctor: what this machine can measure, why not the rest, and what would enable it.
#include <errno.h>
#include <signal.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "cli/trial_run.h"
#include "launch/program.h"
#include "loader/native_exec.h"
#include "render/capabilities.h"
#include "sources/checkup.h"
#include "sources/memory/meter.h"

static const struct command_line line = {
    .name = "fathom doctor",
    .help =
        "Usage: fathom doctor [--json]\n"
        "Tries each way of measuring, and says why one does not work and what would enable it.\n"
        "\n"
        "  --json  print one JSON object\n\n"
        "Examples:\n"
        "  fathom doctor\n",
    .short_options = "",
    .long_options = (const struct option[]){{"json", no_argument, NULL, 'j'}, {0}},
    .usage_status = EXIT_USAGE,
};

static void check_file(struct checkup *checkup, struct arena *arena, const char *relative)
{
    const char *path = arena_keep(arena, install_path(relative));
    if (access(path, R_OK) != 0)
        *array_push(&checkup->build_lacks) = arena_format(arena, "%s: install fathom again", path);
}

// Sampling needs no perf_event_open, only a timer on each thread's CPU clock.
static struct reading try_sampling(struct reading native_run)
{
    timer_t timer;
    if (native_run.reason)
        return native_run;
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE},
                     &timer) != 0)
        return reading_absent("a timer on a thread's CPU clock cannot be made",
                              errno == EAGAIN ? "raise ulimit -i" : "allow timer_create");
    timer_delete(timer);
    return native_run;
}

// The collector reads where a native thread waits from /proc, which Yama can forbid.
static struct reading try_off_cpu(struct reading sampling)
{
    if (sampling.reason || trial_can_inspect_sibling())
        return sampling;
    return reading_absent("one process may not inspect another here, so a run without exact "
                          "counts has only each thread's total",
                          "sudo sysctl kernel.yama.ptrace_scope=0");
}

static void diagnose_runs(struct checkup *checkup, struct arena *arena)
{
    if (HAS_TRANSLATOR)
        check_file(checkup, arena, TRANSLATOR_PATH);
    check_file(checkup, arena, NATIVE_AGENT_PATH);
    checkup_add(checkup, "exact_counts", "Exact counts of FLOPs, instructions, loads and stores",
                HAS_TRANSLATOR ? trial_run("exact", "instructions", arena)
                               : reading_absent("exact counting needs " TRANSLATOR_NEEDS, NULL));
    struct reading sampling = try_sampling(trial_run("off", "wall_seconds", arena));
    checkup_add(checkup, "sampling", "Time by function, line and calling context", sampling);
    checkup_add(checkup, "off_cpu", "Time off the CPU by calling context", try_off_cpu(sampling));
}

static struct error *diagnose_memory(const struct catalog *catalog, struct checkup *checkup,
                                     struct arena *arena)
{
    CLEANUP(memory_meter_deinit) struct memory_meter meter;
    TRY(memory_meter_init(&meter, catalog));
    struct reading outcome = {.reason = meter.refusal.reason, .remedy = meter.refusal.remedy};
    checkup_add(checkup, "memory_controllers", "Memory traffic by channel",
                reading_kept(outcome, arena));
    return NULL;
}

static void add_left_out(struct checkup *checkup, struct arena *arena)
{
    CLEANUP_FREE char *path = install_path("share/fathom/left-out.txt");
    CLEANUP_FCLOSE FILE *list = fopen(path, "re");
    CLEANUP_FREE char *part = NULL;
    for (size_t capacity = 0; list && getline(&part, &capacity, list) > 0;)
        *array_push(&checkup->build_lacks) =
            arena_format(arena, "%.*s", (int)strcspn(part, "\n"), part);
}

static struct error *diagnose(const struct catalog *catalog, bool json)
{
    CLEANUP(survey_deinit) struct survey survey;
    TRY(survey_init(&survey, catalog));
    CLEANUP(checkup_deinit) struct checkup checkup = {0};
    diagnose_runs(&checkup, &survey.arena);
    diagnose_counters(&survey, &checkup);
    TRY(diagnose_memory(catalog, &checkup, &survey.arena));
    add_left_out(&checkup, &survey.arena);

    CLEANUP(page_deinit)
    struct page page = {.out = stdout, .bold = terminal_allows_bold(stdout)};
    if (json)
        render_checkup_json(&checkup, stdout);
    else
        render_checkup(&page, &checkup);
    return NULL;
}

int command_doctor(int argc, char **argv)
{
    bool json = false;
    while (options_next(&line, argc, argv) != -1)
        json = true;
    if (optind < argc)
        options_reject(&line, "unexpected argument '%s'", argv[optind]);
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    struct error *error = catalog_load(&catalog) ?: diagnose(catalog, json);
    return error ? command_fail(error, EXIT_FAILURE) : 0;
}
