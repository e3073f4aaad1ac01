// Where the time of a parallel run went: by class, operation, function, line and caller.
#include "analysis/parallel/operation_tree.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "render/grid.h"
#include "render/parallel/cells.h"
#include "render/parallel/sections.h"
#include "render/words.h"

#define NOTABLE_SHARE 0.005

enum {
    BAR_COLUMNS = 20,
    SITES_FOR_EACH = 4,
    WIDEST_INDENT = 24,
    TREE_ROWS_FOR_EACH = 3,
};

static const char *percent_of(struct page *page, const struct analysis *analysis, const char *name)
{
    struct reading reading = subject_reading(&analysis->run.subject, name);
    return words_flagged(page, reading, page_text(page, "%.0Lf%%", 100 * reading.value));
}

void section_efficiencies(struct page *page, const struct analysis *analysis)
{
    if (parallel_why_none(analysis->parallel))
        return;
    page_line(page, "  Parallel efficiency %s: load balance %s, communication efficiency %s",
              percent_of(page, analysis, "parallel_efficiency"),
              percent_of(page, analysis, "load_balance"),
              percent_of(page, analysis, "communication_efficiency"));
    const struct parallel *parallel = analysis->parallel;
    size_t ranks = parallel->team.rank_count;
    const char *line = page_text(
        page, "  %s in %s s%s:",
        ranks == parallel->operating_count && ranks > 1
            ? words_counted(page, ranks, "rank", "ranks")
            : words_counted(page, parallel->operating_count, "thread", "threads"),
        words_number(page, parallel->elapsed_seconds), analysis->translated ? ", translated" : "");
    const char *separator = " ";
    array_for_each (activity, &parallel->activities.classes) {
        const char *longer = page_text(page, "%s%s%s %.0f%%", line, separator, activity->name,
                                       100 * activity->share);
        if (!(activity->share >= NOTABLE_SHARE) || text_columns(longer) > PAGE_STANDARD_WIDTH)
            break;
        line = longer;
        separator = ", ";
    }
    page_line(page, "%s", line);
}

static void add_range(struct grid *grid, const struct parallel *parallel, const share_list *spread)
{
    struct group group = group_of_run(&parallel->team);
    CLEANUP(distribution_deinit) struct distribution times = distribution_of(spread, &group, 0);
    grid_add(grid, times.present > 1 ? cell_seconds(grid->page, times.least) : "");
    grid_add(grid, times.present > 1 ? cell_seconds(grid->page, times.most) : "");
}

static void add_time(struct grid *grid, const struct parallel *parallel, uint64_t ns,
                     const struct call_sums *sums, unsigned traits)
{
    grid_add(grid, cell_call_seconds(grid->page, seconds_from_ns(ns), sums));
    grid_add(grid, cell_share(grid->page, parallel_share(parallel, ns, traits)));
}

static void put_shares(struct page *page, const struct parallel *parallel,
                       const activity_list *list, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "seconds"},
        {.heading = "share"},
        {.heading = "", .left = true, .dispensable = true},
        {.heading = "least", .optional = true},
        {.heading = "most", .optional = true},
        {.heading = "", .left = true, .shrinks = true, .keeps_end = true},
    };
    struct grid grid = GRID(page, columns);
    size_t shown = MIN_OF(list->count, rows);
    for (size_t i = 0; i < shown; i++) {
        const struct activity *activity = &list->items[i];
        add_time(&grid, parallel, activity->sums.ns, &activity->sums, activity->traits);
        grid_add(&grid, cell_bar(page, activity->share, BAR_COLUMNS));
        add_range(&grid, parallel, &activity->spread);
        grid_add(&grid, words_function(page, activity->name));
    }
    grid_finish(&grid);
    page_rest(page, list->count - shown);
}

static void add_calls(struct grid *grid, const struct parallel *parallel, struct call_sums sums,
                      unsigned traits)
{
    struct page *page = grid->page;
    add_time(grid, parallel, sums.ns, &sums, traits);
    grid_add(grid, cell_amount(page, sums.calls));
    grid_add(grid, cell_amount(page, sums.bytes));
    grid_add(grid, sums.min_ns <= sums.max_ns ? cell_duration(page, sums.min_ns) : "");
    grid_add(grid, sums.min_ns <= sums.max_ns ? cell_duration(page, sums.max_ns) : "");
}

static const char *site_place(struct page *page, const struct profile *profile,
                              const struct site *site)
{
    return words_place(page, profile, site->file, site->line,
                       profile->functions.items[site->function].module);
}

// A function with no symbol is named after its module already.
static const char *site_in_function(struct page *page, const struct profile *profile,
                                    const struct site *site)
{
    const char *place = site_place(page, profile, site);
    const char *name = words_function(page, profile->functions.items[site->function].name);
    if (site->line)
        return page_text(page, "%s in %s", place, name);
    return starts_with(name, place) ? name : page_text(page, "%s in %s", name, place);
}

static void put_grouped(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "seconds"},
        {.heading = "share"},
        {.heading = "calls"},
        {.heading = "bytes", .optional = true},
        {.heading = "shortest", .optional = true, .dispensable = true},
        {.heading = "longest", .optional = true},
        {.heading = "", .left = true, .shrinks = true},
    };
    const struct parallel *parallel = analysis->parallel;
    const activity_list *operations = &parallel->activities.operations;
    struct grid grid = GRID(page, columns);
    size_t shown = 0;
    for (size_t i = 0; i < MIN_OF(operations->count, rows); i++) {
        const struct activity *operation = &operations->items[i];
        add_calls(&grid, parallel, operation->sums, operation->traits);
        grid_add(&grid, operation->name);
        size_t most = rows == SIZE_MAX ? rows : SITES_FOR_EACH;
        for (size_t j = 0; j < MIN_OF(operation->sites.count, most); j++, shown++) {
            const struct site *site = operation->sites.items[j];
            const char *name = analysis->profile->functions.items[site->function].name;
            add_calls(&grid, parallel, site->sums, site->traits);
            grid_add(&grid,
                     name ? page_text(page, "  %s", site_in_function(page, analysis->profile, site))
                          : "  [unknown caller]");
        }
    }
    grid_finish(&grid);
    page_rest(page, parallel->sites.count - shown);
}

void section_operations(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct parallel *parallel = analysis->parallel;
    if (parallel_why_none(parallel)) {
        page_heading(page, "No operations", parallel_why_none(parallel));
        return;
    }
    struct group group = group_of_run(&parallel->team);
    const char *measured = cell_time_remark(page, analysis, "measured seconds");
    page_heading(page, "Time by class",
                 page_text(page, "%s; least and most of a %s", measured, cell_member_kind(&group)));
    put_shares(page, parallel, &parallel->activities.classes, SIZE_MAX);
    page_heading(page, "Time by operation and function",
                 cell_time_remark(page, analysis, "functions are sampled"));
    put_shares(page, parallel, &parallel->activities.mixed, rows);
    page_heading(page, "Operations by line", measured);
    put_grouped(page, analysis, rows);
}

// The time that a node needs to be shown.
static double least_shown_ns(const operation_tree *tree, double whole_seconds, size_t rows)
{
    if (rows == SIZE_MAX)
        return 0;
    double least_ns = fmax(NOTABLE_SHARE * whole_seconds * 1e9, 1);
    for (;;) {
        size_t count = 0;
        array_for_each (node, tree)
            count += (double)node->total_ns >= least_ns;
        if (count / TREE_ROWS_FOR_EACH <= rows || least_ns > whole_seconds * 1e8)
            return least_ns;
        least_ns *= 1.25;
    }
}

void section_operation_tree(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "total"},
        {.heading = "share"},
        {.heading = "self"},
        {.heading = "calls"},
        {.heading = "least", .optional = true, .dispensable = true},
        {.heading = "most", .optional = true},
        {.heading = "", .left = true, .shrinks = true},
    };
    const struct parallel *parallel = analysis->parallel;
    if (parallel_why_none(parallel))
        return;
    page_heading(page, "Operations under their callers",
                 cell_time_remark(page, analysis, "functions are sampled"));
    CLEANUP(operation_tree_deinit)
    operation_tree tree = operation_tree_build(analysis->profile, parallel);
    double least_ns = least_shown_ns(&tree, parallel->worker_seconds, rows);
    struct grid grid = GRID(page, columns);
    size_t hidden = 0;
    array_for_each (node, &tree) {
        if ((double)node->total_ns < least_ns) {
            hidden++;
            continue;
        }
        add_time(&grid, parallel, node->total_ns, &node->sums, 0);
        grid_add(&grid, node->self_ns
                            ? cell_call_seconds(page, seconds_from_ns(node->self_ns), &node->sums)
                            : "");
        grid_add(&grid, cell_amount(page, node->sums.calls));
        add_range(&grid, parallel, &node->spread);
        size_t indent = 2 * node->depth;
        grid_add(&grid,
                 page_text(page, "%*s%s%s%s%s", (int)MIN_OF(indent, WIDEST_INDENT), "",
                           indent > WIDEST_INDENT ? page_text(page, "%zu: ", node->depth) : "",
                           words_function(page, node->name), node->site ? " " : "",
                           node->site ? site_place(page, analysis->profile, node->site) : ""));
    }
    grid_finish(&grid);
    page_rest(page, hidden);
}
