// What the roofline has to say about a function.
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/bounds.h"

#define SHARE_THAT_MATTERS 0.05 // of the run's CPU time
#define NEAR_PEAK 0.75

static const char *bytes_of(const struct roofline_point *point, struct arena *arena)
{
    const struct level_traffic *level = point->levels;
    while (level->roof != point->level)
        level++;
    return arena_format(arena, "%.3g GB/s of %s%s",
                        (double)level->bytes.value / point->seconds / 1e9,
                        level->bytes.source == READING_SIMULATED ? "simulated " : "",
                        level == point->levels ? "loads and stores" : "traffic");
}

static const char *gain_of(const struct roofline_point *point, const char *how, struct arena *arena)
{
    double factor = point->next_limit / point->flop_rate;
    return factor >= 1.05 ? arena_format(arena, "; %s up to %.1f times as fast", how, factor) : "";
}

static void explain_compute(const struct roofline_point *point, struct arena *arena,
                            struct finding *finding)
{
    finding->kind = "compute_bound";
    finding->headline = "Compute-bound";
    finding->evidence = arena_format(arena, "%.3g GFLOP/s is %.0f%% of a core's peak",
                                     point->flop_rate / 1e9, 100 * point->flop_rate / point->peak);
    finding->advice = "It is close to what the machine can do: only fewer operations, single "
                      "precision or more cores gain much.";
    if (point->own_peak > NEAR_PEAK * point->peak) {
        finding->evidence =
            arena_format(arena, "%s%s", finding->evidence, gain_of(point, "tuned,", arena));
        return;
    }
    finding->evidence = arena_format(arena, "%s, and %.0f%% of what its instructions allow%s",
                                     finding->evidence, 100 * point->flop_rate / point->own_peak,
                                     gain_of(point, "with full-width FMAs", arena));
    finding->advice = "Use the widest vectors and FMA (-O3 -march=native), and fewer divisions.";
}

static void explain_bandwidth(const struct roofline_point *point, struct arena *arena,
                              struct finding *finding)
{
    const char *level = arena_format(arena, "%s roof", point->level->name);
    const char *how = "from a nearer cache";
    finding->kind = "cache_bound";
    finding->headline = arena_format(arena, "%s-bound", point->level->name);
    finding->advice =
        "Work on blocks that fit a nearer cache, and fuse loops over the same arrays.";
    if (strcmp(point->level->name, "L1") == 0) {
        how = "with full-width accesses";
        level = "L1 roof for accesses of its width";
        finding->advice = "Load and store whole vectors, and keep values that are used again in "
                          "registers: unroll, and use restrict.";
    } else if (point->bound == BOUND_MEMORY) {
        how = "from the cache";
        finding->kind = "memory_bound";
        finding->headline = "Memory-bound";
        finding->advice = "Faster arithmetic gains nothing. Move fewer bytes: fuse loops over the "
                          "same arrays, work on blocks that fit the cache, or use smaller types.";
    }
    finding->evidence =
        arena_format(arena, "%s is %.0f%% of the %s%s", bytes_of(point, arena),
                     100 * point->flop_rate / point->limit, level, gain_of(point, how, arena));
}

static void explain_latency(const struct roofline_point *point, struct arena *arena,
                            struct finding *finding)
{
    finding->kind = "latency_bound";
    finding->headline = "Below the roofs";
    finding->evidence = arena_format(arena, "%.3g GFLOP/s is %.2g%% of the nearest roof%s",
                                     point->flop_rate / 1e9, 100 * point->flop_rate / point->limit,
                                     gain_of(point, "there it would be", arena));
    finding->advice = "Neither arithmetic nor bandwidth is the limit: look for chains of dependent "
                      "operations, scattered accesses, page faults, branches and integer work.";
}

void bounds_explain(struct analysis *analysis, const struct roofline_point *point)
{
    // These findings guess a level of memory, so they are only for those who asked for the peaks.
    const roof_list *roofs = analysis->roofline.roofs;
    if (roofs && strcmp(roofs->items[0].kernel ?: "", ROOF_OF_CALIBRATION) == 0)
        return;
    double whole = subject_value(&analysis->run.subject, "cpu_seconds");
    if (point->kind != POINT_FUNCTION || !point->bound ||
        point->seconds < SHARE_THAT_MATTERS * whole)
        return;
    struct arena *arena = &analysis->arena;
    struct finding *finding = array_push(&analysis->findings);
    *finding = (struct finding){
        .function = point->code->function,
        .file = point->code->file,
        .line = point->code->line,
        .seconds = point->seconds * fmax(0, 1 - point->flop_rate / point->next_limit),
    };
    if (point->bound == BOUND_COMPUTE)
        explain_compute(point, arena, finding);
    else if (point->bound == BOUND_LATENCY)
        explain_latency(point, arena, finding);
    else
        explain_bandwidth(point, arena, finding);
    finding->message =
        arena_format(arena, "%s in %s: %s.", finding->headline, point->name, finding->evidence);
}
