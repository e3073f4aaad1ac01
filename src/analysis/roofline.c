#include "analysis/roofline.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/bounds.h"
#include "analysis/cache_line.h"

#define HOT_SHARE 0.01       // of the run's CPU time
#define MOST_OF_FUNCTION 0.8 // of its time
#define IMPOSSIBLE_SHARE 2   // of a roof that counts no write-allocation
#define OVERBOOKED 1.05      // the run had more CPUs than the roofs were measured on

const char *bound_name(enum bound bound)
{
    static const char *const names[] = {
        [BOUND_COMPUTE] = "compute",
        [BOUND_CACHE] = "cache",
        [BOUND_MEMORY] = "memory",
        [BOUND_LATENCY] = "latency",
    };
    return names[bound];
}

const char *traffic_level_name(enum traffic_level level)
{
    static const char *const names[TRAFFIC_LEVELS] = {"L1", "L2", "L3", ROOF_OF_MEMORY};
    return names[level];
}

double roofline_rate(const struct roofline *roofline, const struct roof *roof)
{
    // More CPUs than were measured are taken to bring their own share.
    return fmin(roof->one_core, roof->all_cores / fmin(roofline->busy_cores, roof->cpus));
}

// Sampled counts have no precision, and take the run's.
static const char *precision_of(const struct subject *subject)
{
    if (!reading_is_present(subject_reading(subject, "flops_sp")))
        subject = &subject->analysis->run.subject;
    return subject_value(subject, "flops_sp") > subject_value(subject, "flops") / 2 ? "sp" : "dp";
}

static struct reading core_bytes_of(const struct subject *subject)
{
    struct reading loaded = subject_reading(subject, "load_bytes");
    struct reading stored = subject_reading(subject, "store_bytes");
    return reading_derive(loaded.value + stored.value, loaded, stored);
}

static struct reading bytes_of_misses(const struct subject *subject, const char *name)
{
    struct reading misses = subject_reading(subject, name);
    misses.value *= LINE_BYTES;
    return misses;
}

// The controllers' count of the run is a measurement. Their share of a part of it is a guess, which
// the simulation is better than.
static struct reading dram_bytes_of(const struct roofline_point *point)
{
    struct reading read = subject_reading(point->subject, "dram_read_bytes");
    struct reading written = subject_reading(point->subject, "dram_write_bytes");
    struct reading simulated = reading_derive(read.value + written.value, read, written);
    bool is_measured = point->kind == POINT_RUN && reading_is_present(point->dram_bytes);
    return reading_is_present(simulated) && !is_measured ? simulated : point->dram_bytes;
}

// The controllers count for the other jobs on a node too.
static bool is_beyond_its_cores(const struct roofline *roofline, const struct roofline_point *point)
{
    const struct roof *memory =
        roofline->roofs ? bounds_fastest(roofline->roofs, ROOF_OF_MEMORY) : NULL;
    return memory && reading_is_present(point->dram_bytes) &&
           point->dram_bytes.value / point->seconds > IMPOSSIBLE_SHARE * memory->one_core;
}

// The controllers' counts are known by function at best.
static struct reading dram_bytes_of_loop(const struct analysis *analysis,
                                         const struct code_row *loop, double seconds)
{
    array_for_each (item, &analysis->roofline.points) {
        if (item->kind != POINT_FUNCTION ||
            ((const struct code_row *)item->subject)->function != loop->function ||
            seconds < MOST_OF_FUNCTION * item->seconds)
            continue;
        struct reading bytes = roofline_point_of(analysis, item).dram_bytes;
        bytes.value = roundl(bytes.value * fmin(1, seconds / item->seconds));
        if (bytes.source != READING_SIMULATED)
            return bytes;
    }
    return reading_absent("the controllers cannot tell its traffic from the rest", NULL);
}

static struct reading counted_dram_bytes(const struct analysis *analysis,
                                         const struct roofline_point *point)
{
    if (point->kind == POINT_RUN)
        return memory_dram_bytes(&analysis->memory);
    if (point->kind == POINT_LOOP)
        return dram_bytes_of_loop(analysis, point->code, point->seconds);
    return memory_dram_bytes_of(analysis, point->code ? point->code->function : 0, point->seconds);
}

struct roofline_point roofline_point_of(const struct analysis *analysis,
                                        const struct roofline_item *item)
{
    bool is_code = item->kind == POINT_FUNCTION || item->kind == POINT_LOOP;
    struct roofline_point point = {
        .kind = item->kind,
        .name = item->name,
        .subject = item->subject,
        .code = is_code ? (const struct code_row *)item->subject : NULL,
        .seconds = item->seconds,
        .flops = subject_reading(item->subject, "flops"),
    };
    point.dram_bytes = counted_dram_bytes(analysis, &point);
    if (is_beyond_its_cores(&analysis->roofline, &point))
        point.dram_bytes =
            reading_absent("much of the memory traffic was that of other programs", NULL);
    point.core_bytes = point.levels[TRAFFIC_L1].bytes = core_bytes_of(point.subject);
    point.levels[TRAFFIC_L2].bytes = bytes_of_misses(point.subject, "l1d_misses");
    point.levels[TRAFFIC_LAST_CACHE].bytes = bytes_of_misses(point.subject, "l2_misses");
    point.dram_bytes = point.levels[TRAFFIC_MEMORY].bytes = dram_bytes_of(&point);
    point.flop_rate = (double)point.flops.value / point.seconds;
    point.precision = precision_of(point.subject);
    bounds_judge(analysis, &point);
    point.is_placed_by_dram =
        reading_is_present(point.dram_bytes) &&
        (point.dram_bytes.source == READING_HARDWARE || point.bound == BOUND_MEMORY);
    struct reading bytes = point.is_placed_by_dram ? point.dram_bytes : point.core_bytes;
    point.intensity = reading_is_present(bytes) ? (double)(point.flops.value / bytes.value) : NAN;
    return point;
}

static void place(struct analysis *analysis, struct roofline_item item)
{
    if (reading_is_present(subject_reading(item.subject, "flops")) &&
        !subject_hardly_has_flops(item.subject) && item.seconds > 0)
        *array_push(&analysis->roofline.points) = item;
}

static void place_functions(struct analysis *analysis, double run_seconds)
{
    array_for_each (row, &analysis->code.functions) {
        if (!row->self.samples)
            continue;
        double seconds = subject_value(&row->subject, "cpu_seconds");
        if (seconds < HOT_SHARE * run_seconds || code_row_spins(row))
            continue;
        const char *name = analysis->profile->functions.items[row->function].name;
        place(analysis, (struct roofline_item){POINT_FUNCTION, name, &row->subject, seconds});
    }
}

static void place_loops(struct analysis *analysis, double run_seconds)
{
    array_for_each (item, &analysis->loops.all) {
        const struct loop *loop = *item;
        double seconds = subject_value(&loop->row.subject, "cpu_seconds");
        if (seconds < HOT_SHARE * run_seconds || loop->row.is_partial || code_row_spins(&loop->row))
            continue;
        const char *function = analysis->profile->functions.items[loop->row.function].name;
        const char *name = loop->row.line ? arena_format(&analysis->arena, "%s, loop at line %u",
                                                         function, loop->row.line)
                                          : arena_format(&analysis->arena, "%s, loop at 0x%" PRIx64,
                                                         function, loop->source->address);
        place(analysis, (struct roofline_item){POINT_LOOP, name, &loop->row.subject, seconds});
    }
}

static void place_regions(struct analysis *analysis)
{
    array_for_each (sum, &analysis->regions) {
        struct reading cpu = subject_reading(&sum->subject, "cpu_seconds");
        double seconds =
            reading_is_present(cpu) && !cpu.partial
                ? (double)cpu.value
                : subject_value(&sum->subject, "wall_seconds") + (double)sum->worker_ns * 1e-9;
        seconds -= subject_value(&sum->subject, "simulation_seconds");
        place(analysis,
              (struct roofline_item){POINT_REGION, sum->region->label, &sum->subject, seconds});
    }
}

static int compare_points(const void *first, const void *second)
{
    const struct roofline_item *a = first, *b = second;
    return COMPARE(b->kind == POINT_RUN, a->kind == POINT_RUN) ?: COMPARE(b->seconds, a->seconds) ?: strcmp(a->name, b->name);
}

static double machine_share_of(const struct analysis *analysis)
{
    const struct roofline *roofline = &analysis->roofline;
    const struct roofline_point *run = roofline_of_run(roofline);
    const struct roof *peak =
        run && roofline->roofs ? bounds_fastest(roofline->roofs, run->precision) : NULL;
    if (!peak || roofline->busy_cores > OVERBOOKED * peak->cpus)
        return NAN;
    double hosts = (double)(analysis->profile->hosts.count - 1);
    return (double)run->flops.value / subject_value(run->subject, "wall_seconds") /
           (peak->all_cores * hosts);
}

void roofline_build(struct analysis *analysis)
{
    struct roofline *roofline = &analysis->roofline;
    array_for_each (machine, &analysis->profile->machines)
        if (!roofline->roofs && machine->roofs.count)
            roofline->roofs = &machine->roofs;
    roofline->busy_cores =
        isfinite(analysis->memory.busy_cpus) ? fmax(analysis->memory.busy_cpus, 1) : 1;
    double run_seconds = subject_value(&analysis->run.subject, "cpu_seconds") -
                         subject_value(&analysis->run.subject, "simulation_seconds");
    place(analysis,
          (struct roofline_item){POINT_RUN, "whole run", &analysis->run.subject, run_seconds});
    if (roofline->points.count)
        roofline->run = roofline_point_of(analysis, roofline->points.items);
    roofline->machine_share = machine_share_of(analysis);
    place_functions(analysis, run_seconds);
    place_loops(analysis, run_seconds);
    place_regions(analysis);
    array_sort(&roofline->points, compare_points);
}

void roofline_deinit(struct roofline *roofline)
{
    array_deinit(&roofline->points);
}

const struct roofline_point *roofline_of_run(const struct roofline *roofline)
{
    return roofline->run.subject ? &roofline->run : NULL;
}

struct reading roofline_lack(const struct analysis *analysis)
{
    struct reading flops = subject_reading(&analysis->run.subject, "flops");
    if (!analysis->roofline.points.count)
        return reading_is_present(flops) ? reading_absent("the run has next to no FLOPs", NULL)
                                         : flops;
    return analysis->roofline.roofs
               ? flops
               : reading_absent("the machine's peak is unknown", "run 'fathom peak' first");
}
