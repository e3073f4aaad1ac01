// Annotated source: the lines that matter, with their neighbours.
#include "analysis/source.h"
#include "base/cleanup.h"
#include "base/python_paths.h"
#include "render/cells.h"
#include "render/code_columns.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    CONTEXT_LINES = 3,
    HOT_LINE_PERCENT = 1,
    HOT_MODULE_PERCENT = 10,
};

struct listing {
    struct page *page;
    const struct analysis *analysis;
    struct sources sources;
    size_t hot_count; // the first so many of the analysis's lines are shown
    bool whole_files;
};

static bool is_hot(const struct analysis *analysis, const struct code_row *row, unsigned percent)
{
    if (row->self.cpu_ns && row->self.cpu_ns >= analysis->run.times.cpu_ns / 100 * percent)
        return true;
    double whole = subject_value(&analysis->run.subject, "instructions");
    return subject_value(&row->subject, "instructions") > whole / 100 * percent;
}

// A line of Python is hot through the native code that it calls, wherever it stands among the rest.
static bool is_listed(const struct listing *listing, const struct code_row *row)
{
    const struct analysis *analysis = listing->analysis;
    for (size_t i = 0; row->script && i < MIN_OF(analysis->scripts.lines.count, listing->hot_count);
         i++) {
        const struct script_line *line = analysis->scripts.lines.items[i];
        if (line->file == row->file && line->line == row->line)
            return script_line_ns(line) >= analysis->run.times.cpu_ns / 100 * HOT_LINE_PERCENT;
    }
    return row < analysis->code.lines.items + listing->hot_count &&
           is_hot(analysis, row, HOT_LINE_PERCENT);
}

static void add_line(struct grid *grid, struct listing *listing, const struct code_row *row,
                     profile_id file, unsigned line)
{
    struct page *page = listing->page;
    const struct times *run = &listing->analysis->run.times;
    bool has_calls = row && row->total.cpu_ns > row->self.cpu_ns;
    bool waits = row && row->total.off_cpu_ns > times_all_ns(run) / 100;
    grid_add(grid, row ? words_time(page, row->self.cpu_ns, run->cpu_ns) : "");
    grid_add(grid, has_calls ? words_time(page, row->total.cpu_ns, run->cpu_ns) : "");
    grid_add(grid, waits ? words_time(page, row->total.off_cpu_ns, times_all_ns(run)) : "");
    code_columns_fill(grid, listing->analysis, COLUMN_IN_SOURCE, row ? code_row_shown(row) : NULL);
    grid_add(grid, line ? page_text(page, "%u", line) : "...");
    grid_add(grid, line ? sources_line(&listing->sources, file, line) : "");
}

static void put_file(struct listing *listing, profile_id file)
{
    static const struct grid_column columns[] = {
        {.heading = "self", .optional = true},
        {.heading = "total", .optional = true},
        {.heading = "off CPU", .optional = true, .dispensable = true},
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
        if (is_listed(listing, row))
            for (unsigned line = row->line + CONTEXT_LINES;
                 line && line + CONTEXT_LINES >= row->line; line--)
                shown[line] = true;
    }

    struct grid grid = GRID(listing->page, columns);
    code_columns_insert(&grid, 3, listing->analysis, COLUMN_IN_SOURCE);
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

static void put_missing_modules(struct page *page, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    array_for_each (row, &analysis->code.modules) {
        const char *path = profile->modules.items[row->module].path;
        if (!is_hot(analysis, row, HOT_MODULE_PERCENT) || code_row_spins(row) ||
            python_path_is_installed(path) || python_path_is_interpreter(path))
            continue;
        array_for_each (setting, &profile->settings)
            if (strcmp(setting->section, "symbols") == 0 && strcmp(setting->name, path) == 0)
                page_prose(page, 2, 4, "None for %s: %s", basename(path), setting->value);
    }
}

static void put_missing_files(const struct listing *listing)
{
    const struct analysis *analysis = listing->analysis;
    CLEANUP(name_list_deinit) name_list names = {0};
    for (size_t i = 0; i < listing->hot_count; i++) {
        const struct code_row *row = &analysis->code.lines.items[i];
        const struct profile_file *file = &analysis->profile->files.items[row->file];
        if (!file->text && is_hot(analysis, row, HOT_LINE_PERCENT) &&
            !(row->script && python_path_is_installed(file->path)))
            name_list_add(&names, basename(file->path));
    }
    if (names.count)
        page_prose(listing->page, 2, 4, "The profile lacks the text of %s",
                   name_list_join(&names, ", ", &listing->page->arena));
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
    put_missing_modules(page, analysis);
    put_missing_files(&listing);
    CLEANUP_FREE bool *listed = memory_zeroed(analysis->profile->files.count, sizeof *listed);
    array_for_each (row, lines) {
        const struct profile_file *file = &analysis->profile->files.items[row->file];
        if (listed[row->file] || !file->text || !(listing.whole_files || is_listed(&listing, row)))
            continue;
        listed[row->file] = true;
        put_file(&listing, row->file);
    }
    sources_deinit(&listing.sources);
}
