// Speed-up and efficiency, as text or Markdown.
#include "base/cleanup.h"
#include "render/compare/compare.h"
#include "render/parallel/cells.h"

static const char *percent_cell(struct page *page, double share)
{
    return isfinite(share) ? page_text(page, "%.0f%%", 100 * share) : "";
}

static const char *metric_cell(struct page *page, const struct compared_run *run, const char *name)
{
    struct reading reading = subject_reading(&run->analysis->run.subject, name);
    return reading_is_present(reading) ? percent_cell(page, (double)reading.value) : "";
}

static void put_points(struct document *document, const struct scaling *scaling)
{
    static const struct grid_column columns[] = {
        {.heading = "workers"},
        {.heading = "ranks", .optional = true},
        {.heading = "seconds"},
        {.heading = "speed-up"},
        {.heading = "efficiency"},
        {.heading = "balance", .optional = true},
        {.heading = "comm.", .optional = true},
        {.heading = "profile", .left = true, .shrinks = true, .keeps_end = true},
    };
    struct page *page = &document->page;
    struct grid grid = GRID(page, columns);
    for (size_t i = 0; i < scaling->points.count; i++) {
        const struct scaling_point *point = &scaling->points.items[i];
        const struct compared_run *run = &scaling->comparison.runs.items[i];
        bool has_ranks = run->analysis->parallel->team.has_ranks;
        grid_add(&grid, page_text(page, "%zu", point->workers));
        grid_add(&grid, has_ranks ? page_text(page, "%zu", point->ranks) : "");
        grid_add(&grid, cell_seconds(page, point->seconds));
        grid_add(&grid, isfinite(point->speedup) ? page_text(page, "%.2f", point->speedup) : "");
        grid_add(&grid, percent_cell(page, point->efficiency));
        grid_add(&grid, metric_cell(page, run, "load_balance"));
        grid_add(&grid, metric_cell(page, run, "communication_efficiency"));
        grid_add(&grid, run->analysis->path);
    }
    document_table(document, &grid, 0);
}

static void put_rows(struct document *document, const struct scaling *scaling, enum item_kind kind,
                     const char *kinds)
{
    struct page *page = &document->page;
    const matched_row_list *rows = &scaling->comparison.rows[kind];
    size_t count = scaling->points.count, shown = 0, hidden = 0;
    if (!rows->count)
        return;
    CLEANUP_FREE struct grid_column *columns = memory_zeroed(count + 3, sizeof *columns);
    columns[0].heading = "lost";
    columns[1].heading = "stops at";
    for (size_t i = 0; i < count; i++)
        columns[2 + i] = (struct grid_column){
            .heading = page_text(page, "at %zu", scaling->points.items[i].workers),
            .dispensable = i > 0 && i + 1 < count};
    columns[2 + count] =
        (struct grid_column){.heading = item_kind_name(kind), .left = true, .shrinks = true};

    struct grid grid = {.page = page, .columns = columns, .column_count = count + 3};
    array_for_each (row, rows) {
        size_t stop = scaling_stops_at(scaling, row);
        if (document->rows != SIZE_MAX && (!stop || shown == document->rows)) {
            hidden++;
            continue;
        }
        shown++;
        grid_add(&grid, row->weight > 0 ? cell_seconds(page, row->weight) : "");
        grid_add(&grid, stop ? page_text(page, "%zu", stop) : "");
        for (size_t i = 0; i < count; i++)
            grid_add(&grid, cell_seconds(page, scaling_seconds(row, i)));
        grid_add(&grid, document_item(document, row->latest));
    }
    if (!shown) {
        document_heading(document, page_text(page, "%s that stop scaling: none", kinds), NULL);
        return;
    }
    document_heading(document,
                     document->rows == SIZE_MAX ? kinds
                                                : page_text(page, "%s that stop scaling", kinds),
                     kind == ITEM_FUNCTION ? "the longest thread's seconds on and off the CPU"
                                           : "seconds of the longest thread");
    document_table(document, &grid, hidden);
}

void render_scaling(const struct scaling *scaling, struct document *document)
{
    bool translated = false;
    array_for_each (run, &scaling->comparison.runs)
        translated |= run->analysis->translated;
    document_heading(document, scaling->is_weak ? "fathom: weak scaling" : "fathom: strong scaling",
                     page_text(&document->page, "%s%s",
                               scaling->has_parallel_times
                                   ? "without the runtime's start-up and end"
                                   : "wall time",
                               translated ? ", translated" : ""));
    document_warnings(document, &scaling->comparison.warnings);
    put_points(document, scaling);
    put_rows(document, scaling, ITEM_REGION, "Regions");
    put_rows(document, scaling, ITEM_SITE, "Sites");
    put_rows(document, scaling, ITEM_FUNCTION, "Functions");
}
