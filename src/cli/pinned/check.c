#include <math.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "cli/options.h"
#include "cli/pinned/tasks.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/trial_run.h"
#include "machine/background.h"
#include "machine/model.h"
#include "machine/pinned/traffic_check.h"
#include "render/machine.h"
#include "render/machine_json.h"

enum {
    // Long enough for a kernel's call not to count, and for events that take turns on a counter.
    LENGTH = 1 << 16,
    FEW_REPEATS = 100,
    MANY_REPEATS = 400,
    FEW_SIMULATED_REPEATS = 2,
    MANY_SIMULATED_REPEATS = 10,
    MOST_COUNTS = 8,
};

static void count_stream(const char *counters, bool streaming, unsigned repeats,
                         struct arena *arena, struct reading *readings)
{
    const char *command[] = {arena_keep(arena, install_path("libexec/fathom/stream")),
                             arena_format(arena, "%d", LENGTH), arena_format(arena, "%u", repeats),
                             streaming ? "streaming" : "plain", NULL};
    trial_run_program(counters, command, model_counts, arena, readings);
}

static void check_counts(const char *counters, bool streaming, struct arena *arena,
                         check_list *checks)
{
    struct reading few[MOST_COUNTS], many[MOST_COUNTS];
    count_stream(counters, streaming, FEW_REPEATS, arena, few);
    count_stream(counters, streaming, MANY_REPEATS, arena, many);
    struct stream_work work = {(double)LENGTH * (MANY_REPEATS - FEW_REPEATS), streaming};
    for (size_t i = 0; model_counts[i]; i++)
        model_check_count(work, model_counts[i],
                          reading_derive(many[i].value - few[i].value, many[i], few[i]), arena,
                          checks);
}

// Every access is simulated, on caches so small that no array stays in them.
static void simulate_stream(bool streaming, unsigned repeats, struct arena *arena,
                            struct reading *readings)
{
    const char *command[] = {"--simulate=full",
                             "--caches=8K:8,32K:8,128K:16",
                             arena_keep(arena, install_path("libexec/fathom/stream")),
                             arena_format(arena, "%d", LENGTH),
                             arena_format(arena, "%u", repeats),
                             streaming ? "streaming" : "plain",
                             NULL};
    trial_run_program("exact", command, model_simulated, arena, readings);
}

static void check_simulation(bool streaming, struct arena *arena, check_list *checks)
{
    struct reading few[MOST_COUNTS], many[MOST_COUNTS];
    simulate_stream(streaming, FEW_SIMULATED_REPEATS, arena, few);
    simulate_stream(streaming, MANY_SIMULATED_REPEATS, arena, many);
    struct stream_work work = {(double)LENGTH * (MANY_SIMULATED_REPEATS - FEW_SIMULATED_REPEATS),
                               streaming};
    for (size_t i = 0; model_simulated[i]; i++)
        model_check_simulated(work, model_simulated[i],
                              reading_derive(many[i].value - few[i].value, many[i], few[i]),
                              checks);
}

static struct error *check_controllers(struct memory_meter *meter, struct arena *arena,
                                       check_list *checks)
{
    CLEANUP(background_deinit) background points = {0};
    if (!meter->refusal.reason)
        TRY(background_obtain(meter, &points));
    return traffic_check(meter, background_at(&points, NAN, INFINITY).most, arena, checks);
}

static struct error *check_all(const struct catalog *catalog, bool json, const char *counters,
                               bool *passed)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(check_list_deinit) check_list checks = {0};
    CLEANUP(memory_meter_deinit) struct memory_meter meter;
    TRY(memory_meter_init(&meter, catalog));
    progress_begin("checking the memory controllers");
    TRY(check_controllers(&meter, &arena, &checks));
    progress_begin("checking the counts");
    check_counts(counters, true, &arena, &checks);
    check_counts(counters, false, &arena, &checks);
    if (HAS_TRANSLATOR && strcmp(counters, "hardware") != 0) {
        progress_begin("checking the simulation");
        check_simulation(true, &arena, &checks);
        check_simulation(false, &arena, &checks);
    }
    progress_end();
    *passed = strcmp(checks_verdict(&checks), "pass") == 0;

    CLEANUP(page_deinit) struct page page = {.out = stdout, .bold = terminal_allows_bold(stdout)};
    if (json)
        value_print_line(value_checks(&checks), stdout);
    else
        render_checks(&page, &checks);
    return NULL;
}

int task_check(bool json, const char *counters)
{
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    bool passed = false;
    struct error *error = catalog_load(&catalog) ?: check_all(catalog, json, counters, &passed);
    return error ? command_fail(error, EXIT_FAILURE) : !passed;
}
