#include "render/roofline.h"

#include <math.h>

#include "render/grid.h"
#include "render/simulation.h"
#include "render/traffic.h"
#include "render/words.h"

static const char *percent(struct page *page, double share)
{
    if (!isfinite(share))
        return "";
    return share < 0.001 ? "<0.1%" : page_text(page, "%.*f%%", share < 0.0995, 100 * share);
}

static void put_share(struct page *page, const struct analysis *analysis)
{
    const struct roofline *roofline = &analysis->roofline;
    const struct roofline_point *run = roofline_of_run(roofline);
    struct reading lack = roofline_lack(analysis);
    if (!run || analysis->simulation.is_full)
        return;
    if (isnan(run->peak)) {
        page_prose(page, 2, 4, "n/a share of peak: %s",
                   words_cause(page, lack.reason ?: "its precision has no roof", lack.remedy));
        return;
    }
    const char *of_machine = "";
    if (isfinite(roofline->machine_share) && roofline->roofs->items[0].cores > 1)
        of_machine = page_text(page, ", %s of all cores'", percent(page, roofline->machine_share));
    page_prose(page, 2, 4, "Share of peak%s: %s of a busy core's %s GFLOP/s%s",
               analysis->translated ? "*" : "",
               words_flagged(page, run->flops, percent(page, run->flop_rate / run->peak)),
               words_number(page, run->peak / 1e9), of_machine);
}

void section_limits(struct page *page, const struct analysis *analysis, bool with_hints)
{
    if (with_hints || analysis->roofline.roofs)
        put_share(page, analysis);
    const struct host_traffic *busiest = NULL;
    array_for_each (host, &analysis->memory.hosts)
        if (!host->traffic.machine.reason &&
            (!busiest || host->traffic.machine.rates[DIRECTION_BOTH] >
                             busiest->traffic.machine.rates[DIRECTION_BOTH]))
            busiest = host;
    if (busiest)
        render_traffic_in_brief(page, &busiest->traffic,
                                analysis->memory.hosts.count > 1 ? "busiest" : "whole");
}

static const char *bound_cell(struct page *page, const struct roofline_point *point)
{
    return point->bound == BOUND_CACHE ? page_text(page, "%s", point->level->name)
                                       : bound_name(point->bound) ?: "";
}

static const char *intensity_cell(struct page *page, const struct roofline_point *point,
                                  struct reading bytes)
{
    if (!reading_is_present(bytes))
        return "";
    double intensity = (double)point->flops.value / (double)bytes.value;
    return intensity < 999.5 ? words_flagged(page, bytes, words_number(page, intensity)) : ">999";
}

static void add_point(struct grid *grid, const struct roofline_point *point)
{
    struct page *page = grid->page;
    grid_add(grid, page_text(page, "%.3f", point->seconds));
    grid_add(grid, words_flagged(page, point->flops, words_number(page, point->flop_rate / 1e9)));
    for (enum traffic_level level = 0; level < TRAFFIC_LEVELS; level++)
        grid_add(grid, intensity_cell(page, point, point->levels[level].bytes));
    grid_add(grid, percent(page, point->flop_rate / point->peak));
    grid_add(grid, bound_cell(page, point));
    grid_add(grid, percent(page, point->flop_rate / point->limit));
    grid_add(grid, point->kind == POINT_FUNCTION ? words_function(page, point->name)
                   : point->kind == POINT_LOOP   ? point->name
                   : point->kind == POINT_REGION ? page_text(page, "region %s", point->name)
                                                 : page_text(page, "(%s)", point->name));
}

static void put_roofs(struct page *page, const struct analysis *analysis)
{
    const struct roofline *roofline = &analysis->roofline;
    name_list levels = {0};
    array_for_each (roof, roofline->roofs)
        if (!roof->vector_bits)
            *array_push(&levels) = page_text(
                page, "%s %s", roof->name, words_number(page, roofline_rate(roofline, roof) / 1e9));
    const struct roofline_point first = roofline_point_of(analysis, roofline->points.items);
    if (isfinite(first.peak))
        page_prose(page, 2, 4, "Roofs of a core, with %.1f busy: %s GFLOP/s (%s); %s GB/s",
                   roofline->busy_cores, words_number(page, first.peak / 1e9), first.precision,
                   name_list_join(&levels, ", ", &page->arena));
    array_deinit(&levels);
    if (roofline->roofs->items[0].busy)
        page_prose(page, 2, 4, "The roofs were measured on a busy machine, and may be low");
}

static void put_legend(struct page *page, const struct analysis *analysis)
{
    bool core = false, simulated = false, measured = false, unbound = false;
    array_for_each (item, &analysis->roofline.points) {
        const struct roofline_point placed = roofline_point_of(analysis, item), *point = &placed;
        core |= reading_is_present(point->core_bytes);
        for (enum traffic_level level = TRAFFIC_L2; level < TRAFFIC_LEVELS; level++)
            simulated |= point->levels[level].bytes.source == READING_SIMULATED;
        measured |=
            reading_is_present(point->dram_bytes) && point->dram_bytes.source == READING_HARDWARE;
        unbound |= !point->bound && !isnan(point->peak);
    }
    if (core)
        page_prose(
            page, 2, 4, "FLOP/B: for the bytes that the core loads and stores, not DRAM bytes%s",
            simulated ? "; L2, L3, DRAM: the same for the simulated traffic from there" : "");
    if (measured)
        page_prose(
            page, 2, 4,
            "DRAM%s: FLOPs for each byte of the whole machine's traffic, less its background",
            simulated ? " of the whole run" : "");
    if (analysis->simulation.is_full)
        page_prose(page, 2, 4, "n/a bound: the full simulation took most of the time");
    else if (unbound)
        page_prose(page, 2, 4, "n/a bound: the traffic of some level is unknown; %s",
                   analysis->simulation.is_sampled ? "a longer run has more bursts of simulation"
                                                   : "use --simulate=sampled");
}

void section_roofline(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "seconds", .dispensable = true},
        {.heading = "GFLOP/s"},
        {.heading = "FLOP/B", .optional = true},
        {.heading = "L2", .optional = true},
        {.heading = "L3", .optional = true},
        {.heading = "DRAM", .optional = true},
        {.heading = "of peak", .optional = true, .dispensable = true},
        {.heading = "bound", .left = true, .optional = true},
        {.heading = "of roof", .optional = true},
        {.heading = "code", .left = true, .shrinks = true, .keeps_end = true},
    };
    const struct roofline *roofline = &analysis->roofline;
    struct reading lack = roofline_lack(analysis);
    if (page->started && (!roofline->points.count || !roofline->roofs))
        return;
    page_heading(page, "Roofline",
                 analysis->translated ? "rates of one core, translated" : "rates of one core");
    struct grid grid = GRID(page, columns);
    for (size_t i = 0; i < MIN_OF(roofline->points.count, rows); i++) {
        const struct roofline_point point = roofline_point_of(analysis, &roofline->points.items[i]);
        add_point(&grid, &point);
    }
    grid_finish(&grid);
    page_rest(page, roofline->points.count - MIN_OF(roofline->points.count, rows));
    put_legend(page, analysis);
    if (roofline->points.count && roofline->roofs)
        put_roofs(page, analysis);
    else
        page_prose(page, 2, 4, "n/a: %s", words_cause(page, lack.reason, lack.remedy));
}

void section_memory(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct memory *memory = &analysis->memory;
    bool is_simulated =
        reading_is_present(subject_reading(&analysis->run.subject, "dram_read_bytes"));
    if (is_simulated)
        section_simulated_traffic(page, analysis);
    if (page->started && !memory_is_measured(memory))
        return;
    for (size_t i = 0; i < MIN_OF(memory->hosts.count, rows); i++) {
        const struct host_traffic *host = &memory->hosts.items[i];
        render_traffic(page, &host->traffic,
                       memory->hosts.count > 1 ? analysis->profile->hosts.items[host->host].name
                                               : NULL);
    }
    page_rest(page, memory->hosts.count - MIN_OF(memory->hosts.count, rows));
}
