// Annotated source: the lines that matter, with their neighbours.
#include "analysis/source.h"
#include "base/cleanup.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    CONTEXT_LINES = 3
};

struct listing {
    struct page *page;
    const struct analysis *analysis;
    struct sources sources;
    size_t hot_count; // the first so many of the analysis's lines are shown
    bool whole_files;
};

static bool is_hot(const struct analysis *analysis, const struct code_row *row)
{
    if (analysis->run.times.samples && row->self.cpu_ns)
        return row->self.cpu_ns >= analysis->run.times.cpu_ns / 100;
    return subject_value(&row->subject, "instructions") >=
           MAX_OF(subject_value(&analysis->run.subject, "instructions") / 100, 1);
}

static void add_line(struct grid *grid, struct listing *listing, const struct code_row *row,
                     profile_id file, unsigned line)
{
    struct page *page = listing->page;
    const struct times *run = &listing->analysis->run.times;
    bool has_flops = row && subject_value(&row->subject, "flops") > 0;
    bool has_calls = row && row->total.cpu_ns > row->self.cpu_ns;
    bool waits = row && row->total.off_cpu_ns > times_all_ns(run) / 100;
    grid_add(grid, row ? words_time(page, row->self.cpu_ns, run->cpu_ns) : "");
    grid_add(grid, has_calls ? words_time(page, row->total.cpu_ns, run->cpu_ns) : "");
    grid_add(grid, waits ? words_time(page, row->total.off_cpu_ns, times_all_ns(run)) : "");
    grid_add(grid, row && row->values ? cell_count(page, &row->subject, "instructions") : "");
    grid_add(grid, has_flops ? cell_count(page, &row->subject, "flops") : "");
    grid_add(grid, has_flops ? cell_vector(page, &row->subject) : "");
    grid_add(grid, line ? page_text(page, "%u", line) : "...");
    grid_add(grid, line ? sources_line(&listing->sources, file, line) : "");
}

static void put_file(struct listing *listing, profile_id file)
{
    static const struct grid_column columns[] = {
        {.heading = "self", .optional = true},
        {.heading = "total", .optional = true},
        {.heading = "off CPU", .optional = true},
        {.heading = "instr", .optional = true},
        {.heading = "FLOPs", .optional = true},
        {.heading = "vector", .optional = true},
        {.heading = "line"},
        {.heading = "", .left = true, .shrinks = true},
    };
    const struct code_table *lines = &listing->analysis->code.lines;
    unsigned count = 0;
    while (sources_line(&listing->sources, file, count + 1))
        count++;
    CLEANUP_FREE const struct code_row **rows = memory_zeroed(count + 1, sizeof(void *));
    CLEANUP_FREE bool *shown = memory_zeroed(count + 1 + CONTEXT_LINES, sizeof *shown);
    array_for_each (row, lines) {
        if (row->file != file || row->line > count)
            continue;
        rows[row->line] = row;
        if (row < lines->items + listing->hot_count && is_hot(listing->analysis, row))
            for (unsigned line = row->line + CONTEXT_LINES;
                 line && line + CONTEXT_LINES >= row->line; line--)
                shown[line] = true;
    }

    struct grid grid = GRID(listing->page, columns);
    for (unsigned line = 1; line <= count; line++) {
        if (!listing->whole_files && !shown[line])
            continue;
        if (!listing->whole_files && !shown[line - 1] && grid.cells.count)
            add_line(&grid, listing, NULL, file, 0);
        add_line(&grid, listing, rows[line], file, line);
    }
    page_heading(listing->page, listing->analysis->profile->files.items[file].path, NULL);
    grid_finish(&grid);
}

static void put_why_none(struct page *page, const struct analysis *analysis)
{
    page_prose(page, 2, 2,
               "The profile has no source for the hot code. Build it with -g, or install its "
               "debug package, and keep the source files in place during the run.");
    array_for_each (setting, &analysis->profile->settings)
        if (strcmp(setting->section, "symbols") == 0)
            page_prose(page, 2, 4, "%s: %s", basename(setting->name), setting->value);
}

void section_source(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct code_table *lines = &analysis->code.lines;
    struct listing listing = {
        .page = page,
        .analysis = analysis,
        .sources = {.profile = analysis->profile},
        .hot_count = MIN_OF(lines->count, rows),
        .whole_files = rows == SIZE_MAX,
    };
    page_heading(page, "Source", cells_remark(page, analysis));
    CLEANUP_FREE bool *listed = memory_zeroed(analysis->profile->files.count, sizeof *listed);
    bool any = false;
    for (size_t i = 0; i < listing.hot_count; i++) {
        const struct code_row *row = &lines->items[i];
        if (listed[row->file] || !(listing.whole_files || is_hot(analysis, row)) ||
            !sources_line(&listing.sources, row->file, row->line))
            continue;
        listed[row->file] = any = true;
        put_file(&listing, row->file);
    }
    if (!any)
        put_why_none(page, analysis);
    sources_deinit(&listing.sources);
}
