#include "machine/pinned/peak.h"

#include <math.h>

#include "base/cleanup.h"
#include "cli/machine_program.h"
#include "cli/options.h"
#include "cli/pinned/tasks.h"
#include "cli/terminal.h"
#include "render/machine.h"
#include "render/machine_json.h"
#include "sources/machine_cache.h"

struct outcome {
    struct arena arena;
    roof_list roofs;
    bool cached;
    name_list warnings;
};

static void outcome_deinit(struct outcome *outcome)
{
    array_deinit(&outcome->roofs);
    array_deinit(&outcome->warnings);
    arena_deinit(&outcome->arena);
}

// A terminal's line is written over; a log gets a few steps.
static void show_progress(double done)
{
    static int shown = -1;
    bool is_terminal = isatty(STDERR_FILENO);
    int step = is_terminal ? 1 : 20, percent = (int)(100 * done) / step * step;
    if (percent == shown)
        return;
    if (is_terminal || shown < 0)
        (void)fprintf(stderr, "%sMeasuring this machine:", is_terminal ? "\r" : "");
    (void)fprintf(stderr, " %d%%%s", percent, percent == 100 ? "\n" : "");
    shown = percent;
}

// A disturbance only ever lowers a figure, so what was reached before still stands.
static void keep_better(roof_list *roofs, const roof_list *earlier)
{
    array_for_each (roof, roofs) {
        array_for_each (old, earlier) {
            if (strcmp(old->name, roof->name) != 0 || old->vector_bits != roof->vector_bits ||
                old->fma != roof->fma)
                continue;
            roof->one_core = fmax(roof->one_core, old->one_core);
            if (old->all_cores > roof->all_cores) {
                roof->all_cores = old->all_cores;
                roof->kernel = old->kernel;
            }
        }
    }
}

static struct error *measure(struct testbed *testbed, double seconds, struct outcome *outcome)
{
    CLEANUP(roof_list_deinit) roof_list earlier = outcome->roofs;
    outcome->roofs = (roof_list){0};
    TRY(testbed_start(testbed, PEAK_CACHE_MULTIPLE));
    peak_measure(testbed, seconds, show_progress, &outcome->roofs);
    if (testbed->is_unpinned)
        *array_push(&outcome->warnings) = "threads could not be pinned, so the figures may be low";
    if (testbed->is_cramped) {
        *array_push(&outcome->warnings) = arena_format(
            &outcome->arena,
            "the %.0f MB that the memory limit leaves are too few for arrays beyond the caches, so "
            "memory is left out and the figures are not kept",
            (double)testbed->room / 1e6);
        return NULL;
    }
    if (outcome->roofs.items[0].busy)
        keep_better(&outcome->roofs, &earlier);
    struct error *error = machine_cache_write_roofs(&outcome->roofs);
    if (error)
        *array_push(&outcome->warnings) = arena_format(
            &outcome->arena, "the figures are not kept: %s; set FATHOM_CACHE_DIR", error->message);
    error_destroy(error);
    return NULL;
}

static struct error *obtain(double seconds, struct outcome *outcome)
{
    CLEANUP(testbed_deinit) struct testbed testbed;
    TRY(testbed_init(&testbed));
    machine_cache_read_roofs((unsigned)testbed.cores.count, &outcome->arena, &outcome->roofs);
    outcome->cached = outcome->roofs.count && !seconds;
    if (!outcome->cached)
        TRY(measure(&testbed, seconds ? seconds : PEAK_SECONDS, outcome));
    if (outcome->roofs.items[0].busy)
        *array_push(&outcome->warnings) =
            "the machine was too busy for good figures, which may be low; run 'fathom peak "
            "--refresh' when it is quiet";
    return NULL;
}

int task_peak(bool json, double seconds)
{
    CLEANUP(outcome_deinit) struct outcome outcome = {0};
    struct error *error = obtain(seconds, &outcome);
    if (error)
        return command_fail(error, EXIT_FAILURE);
    if (json) {
        json_t *object = value_roofs(&outcome.roofs);
        json_object_set_new(object, "cached", json_boolean(outcome.cached));
        json_object_set_new(object, "warnings", value_texts(&outcome.warnings));
        value_print_line(object, stdout);
        return 0;
    }
    CLEANUP(page_deinit) struct page page = {.out = stdout, .bold = terminal_allows_bold(stdout)};
    render_roofs(&page, &outcome.roofs);
    if (outcome.cached || outcome.warnings.count)
        (void)putchar('\n');
    if (outcome.cached)
        page_line(&page, "These figures are cached; 'fathom peak --refresh' measures again.");
    array_for_each (warning, &outcome.warnings)
        page_prose(&page, 0, 2, "Warning: %s", *warning);
    return 0;
}
