// The tables of regions.
#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/simulation.h"
#include "render/words.h"

// From this share on, fathom's own time is shown for a region that is not short.
#define NOTABLE_OVERHEAD_PERCENT 1.0

#define LABEL_COLUMN                                       \
    {                                                      \
        .heading = "region", .left = true, .shrinks = true \
    }

static const char *duration(struct page *page, double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    return page_text(page, seconds < 99.95 ? "%.3g %s" : "%.0f %s", seconds, units[unit]);
}

static const char *duration_ns(struct page *page, uint64_t ns)
{
    return duration(page, seconds_from_ns(ns));
}

static const char *cpu_cell(struct page *page, const struct region_sum *sum)
{
    struct reading cpu = subject_reading(&sum->subject, "cpu_seconds");
    return words_flagged(page, cpu, duration(page, (double)cpu.value));
}

static const char *marked(struct page *page, const struct region_sum *sum, const char *name,
                          const char *cell)
{
    return *cell ? words_flagged(page, subject_reading(&sum->subject, name), cell) : "";
}

static const char *ours_cell(struct page *page, const struct region_sum *sum)
{
    double percent = region_overhead_percent(sum);
    if (!region_is_short(sum) && percent < NOTABLE_OVERHEAD_PERCENT)
        return "";
    return page_text(page, percent < 9.95 ? "%s%.1f%%" : "%s%.0f%%",
                     region_is_short(sum) ? "*" : "", percent);
}

static const char *label_cell(struct page *page, const struct region_sum *sum)
{
    const char *label = *sum->region->label ? sum->region->label : "\"\"";
    return page_text(page, "%s%s", sum->left_open ? "(open) " : "", label);
}

static const char *place_cell(struct page *page, const struct region_sum *sum)
{
    const struct profile_region *region = sum->region;
    const char *path = sum->subject.analysis->profile->files.items[region->file].path;
    if (!path || !region->line)
        return words_function(page, region->caller ?: "");
    if (region->end_line <= region->line)
        return page_text(page, "%s:%u", basename(path), region->line);
    return page_text(page, "%s:%u-%u", basename(path), region->line, region->end_line);
}

static void add_totals(struct grid *grid, const struct region_sum *sum, const char *name)
{
    struct page *page = grid->page;
    const struct subject *subject = &sum->subject;
    grid_add(grid, words_whole(page, sum->calls));
    bool only_works = sum->worker_ns && !sum->wall_ns;
    grid_add(grid, only_works ? "" : duration_ns(page, sum->wall_ns));
    grid_add(grid, only_works ? "" : duration_ns(page, sum->exclusive_ns));
    grid_add(grid, sum->worker_ns ? duration_ns(page, sum->worker_ns) : "");
    grid_add(grid, cpu_cell(page, sum));
    grid_add(grid, marked(page, sum, "instructions", cell_count(page, subject, "instructions")));
    grid_add(grid, marked(page, sum, "flops", cell_flops(page, subject)));
    grid_add(grid, marked(page, sum, "mflops", cell_flop_metric(page, subject, "mflops")));
    grid_add(grid, ours_cell(page, sum));
    grid_add(grid, name);
}

static const struct grid_column total_columns[] = {
    {.heading = "calls"},
    {.heading = "wall"},
    {.heading = "exclusive"},
    {.heading = "workers", .optional = true, .dispensable = true},
    {.heading = "CPU"},
    {.heading = "instr", .optional = true, .dispensable = true},
    {.heading = "FLOPs", .optional = true},
    {.heading = "MFLOP/s", .optional = true},
    {.heading = "ours", .optional = true},
    LABEL_COLUMN,
};

static const char *remark_of(struct page *page, const struct analysis *analysis)
{
    const struct region_sum *first = analysis->regions.items;
    struct reading count = subject_reading(&first->subject, "instructions");
    return page_text(page, "a begin and end cost %s%s%s%s", duration(page, region_pair_cost(first)),
                     first->translated ? ", translated" : "", reading_is_present(count) ? "; " : "",
                     reading_is_present(count) ? words_counts_remark(page, count) : "");
}

void section_top_regions(struct page *page, const struct analysis *analysis, size_t rows)
{
    size_t count = analysis->regions.count, shown = MIN_OF(count, rows);
    if (!shown)
        return;
    page_heading(page,
                 shown < count ? page_text(page, "%zu of %zu regions", shown, count) : "Regions",
                 remark_of(page, analysis));
    struct grid grid = GRID(page, total_columns);
    bool any_short = false;
    struct reading no_cpu = {0};
    for (const struct region_sum *sum = analysis->regions.items; shown-- > 0; sum++) {
        add_totals(&grid, sum, label_cell(page, sum));
        any_short |= region_is_short(sum);
        struct reading cpu = subject_reading(&sum->subject, "cpu_seconds");
        no_cpu = cpu.remedy ? cpu : no_cpu;
    }
    grid_finish(&grid);
    if (any_short)
        page_line(page,
                  "  * too short: under 100 times that cost; this share of its time is fathom's");
    if (no_cpu.remedy)
        page_prose(page, 2, 4, "No CPU time: %s", words_cause(page, no_cpu.reason, no_cpu.remedy));
}

static void put_calls(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "mean"},    {.heading = "deviation"},
        {.heading = "minimum"}, {.heading = "maximum"},
        LABEL_COLUMN,           {.heading = "where", .left = true, .optional = true},
    };
    bool is_slowed = false;
    array_for_each (sum, &analysis->regions)
        is_slowed |= sum->slowed_ns > 0;
    page_heading(page, "One call of each region",
                 is_slowed ? "wall time; only the mean has the bursts of simulation" : "wall time");
    struct grid grid = GRID(page, columns);
    for (size_t i = 0; i < MIN_OF(analysis->regions.count, rows); i++) {
        const struct region_sum *sum = &analysis->regions.items[i];
        grid_add(&grid, duration(page, region_mean(sum)));
        grid_add(&grid,
                 isnan(region_deviation(sum)) ? "n/a" : duration(page, region_deviation(sum)));
        grid_add(&grid, sum->lacks_extremes ? "n/a" : duration_ns(page, sum->min_ns));
        grid_add(&grid, sum->lacks_extremes ? "n/a" : duration_ns(page, sum->max_ns));
        grid_add(&grid, label_cell(page, sum));
        grid_add(&grid, place_cell(page, sum));
    }
    grid_finish(&grid);
}

// The counts and metrics of the run's set, one column each.
static void put_chosen(struct page *page, const struct analysis *analysis, size_t rows)
{
    figure_list figures = figures_worth_showing(analysis);
    size_t count = figures.count;
    struct grid_column *columns = arena_zeroed(&page->arena, count + 1, sizeof *columns);
    // The last of them are the first to go from a narrow page.
    for (size_t i = 0; i < count; i++)
        columns[i] = (struct grid_column){.heading = figures.items[count - 1 - i].label->name,
                                          .optional = true,
                                          .dispensable = true};
    columns[count] = (struct grid_column)LABEL_COLUMN;
    struct grid grid = {.page = page, .columns = columns, .column_count = count + 1};
    bool any = false;
    for (size_t row = 0; row < MIN_OF(analysis->regions.count, rows); row++) {
        const struct region_sum *sum = &analysis->regions.items[row];
        for (size_t i = 0; i < count; i++) {
            const char *name = columns[i].heading;
            const char *cell = marked(page, sum, name, cell_count(page, &sum->subject, name));
            any |= *cell != '\0';
            grid_add(&grid, cell);
        }
        grid_add(&grid, label_cell(page, sum));
    }
    array_deinit(&figures);
    if (any)
        page_heading(page, "Counts and metrics of regions",
                     "rates are those of one thread with its workers");
    else
        grid.cells.count = 0;
    grid_finish(&grid);
}

static const char *task_cell(struct page *page, const struct region_sum *sum, bool is_thread)
{
    const struct profile *profile = sum->subject.analysis->profile;
    const struct region_part *part = sum->parts.items[0];
    const struct profile_process *process = &profile->processes.items[part->process];
    const char *label = label_cell(page, sum);
    if (is_thread)
        return page_text(page, "thread %d: %s", profile->threads.items[part->time->thread].tid,
                         label);
    return process->has_rank ? page_text(page, "rank %d: %s", process->rank, label)
                             : page_text(page, "pid %d: %s", process->pid, label);
}

static void put_shares(struct page *page, const struct analysis *analysis, bool by_thread,
                       size_t rows)
{
    struct grid grid = GRID(page, total_columns);
    size_t count = 0;
    array_for_each (sum, &analysis->regions) {
        CLEANUP(region_list_deinit) region_list processes = region_by_process(sum);
        CLEANUP(region_list_deinit) region_list threads = region_by_thread(sum);
        if (by_thread ? threads.count == processes.count : processes.count == 1)
            continue;
        array_for_each (share, by_thread ? &threads : &processes) {
            if (count++ < rows)
                add_totals(&grid, share, task_cell(page, share, by_thread));
        }
    }
    if (count)
        page_heading(page, by_thread ? "Regions by thread" : "Regions by process", NULL);
    grid_finish(&grid);
    page_rest(page, count - MIN_OF(count, rows));
}

void section_regions(struct page *page, const struct analysis *analysis, size_t rows)
{
    if (!analysis->regions.count)
        return;
    section_top_regions(page, analysis, rows);
    put_calls(page, analysis, rows);
    put_chosen(page, analysis, rows);
    section_misses_by_region(page, analysis, rows);
    put_shares(page, analysis, false, rows);
    put_shares(page, analysis, true, rows);
}
