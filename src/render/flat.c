// The flat profile, by function, module and line.
#include "render/cells.h"
#include "render/code_columns.h"
#include "render/sections.h"
#include "render/simulation.h"
#include "render/words.h"

// Rows below this share of the time and of every count are shown only when all are asked for.
#define NOTABLE_SHARE 0.002

enum {
    FEWEST_SAMPLES = 3 // for a function to be called hot
};

// The end of a qualified name says the most.
#define FUNCTION_COLUMN                                                                           \
    {                                                                                             \
        .heading = "function", .left = true, .optional = true, .shrinks = true, .keeps_end = true \
    }

static bool is_shown(const struct code_row *row, enum column_place place, size_t rows)
{
    if (rows == SIZE_MAX)
        return true;
    double whole_ns = (double)row->subject.analysis->run.times.cpu_ns;
    return (double)row->self.cpu_ns > NOTABLE_SHARE * whole_ns ||
           (row->values && code_columns_have_share(&row->subject, place, NOTABLE_SHARE));
}

static const char *cpu_cell(struct page *page, const struct code_row *row, uint64_t ns)
{
    return words_time(page, ns, row->subject.analysis->run.times.cpu_ns);
}

static const char *function_cell(struct page *page, const struct code_row *row)
{
    return words_function(page,
                          row->subject.analysis->profile->functions.items[row->function].name);
}

static const char *place_cell(struct page *page, const struct code_row *row)
{
    return words_place(page, row->subject.analysis->profile, row->file, row->line, row->module);
}

void section_top_functions(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "self", .optional = true},
        {.heading = "share", .optional = true},
        FUNCTION_COLUMN,
    };
    if (!analysis->run.times.samples)
        return;
    struct grid grid = GRID(page, columns);
    code_columns_insert(&grid, 2, analysis, COLUMN_IN_SUMMARY);
    array_for_each (row, &analysis->code.functions) {
        uint64_t work_ns = times_work_ns(&row->self), whole_ns = analysis->run.times.cpu_ns;
        if (rows-- == 0 || work_ns <= whole_ns / 100 || row->self.samples < FEWEST_SAMPLES)
            break;
        grid_add(&grid, cpu_cell(page, row, work_ns));
        grid_add(&grid, page_text(page, "%.0f%%", 100.0 * (double)work_ns / (double)whole_ns));
        code_columns_fill(&grid, analysis, COLUMN_IN_SUMMARY, &row->subject);
        grid_add(&grid, function_cell(page, row));
    }
    if (grid.cells.count)
        page_heading(page, "Hottest functions", cells_remark(page, analysis));
    grid_finish(&grid);
}

static void add_names(struct grid *grid, const struct code_row *row)
{
    grid_add(grid, row->function ? function_cell(grid->page, row) : "");
    grid_add(grid, place_cell(grid->page, row));
}

static void put_work(struct page *page, const struct analysis *analysis, const char *title,
                     const struct code_table *table, enum column_place place, size_t rows)
{
    const struct grid_column columns[] = {
        {.heading = "self", .optional = true},
        {.heading = "total", .optional = true},
        FUNCTION_COLUMN,
        {.heading = "where", .left = true, .dispensable = table == &analysis->code.functions},
    };
    struct grid grid = GRID(page, columns);
    code_columns_insert(&grid, 2, analysis, place);
    size_t shown = 0, hidden = 0;
    array_for_each (row, table) {
        if (code_row_spins(row) && table != &analysis->code.modules)
            continue;
        if (shown == rows || !is_shown(row, place, rows)) {
            hidden++;
            continue;
        }
        shown++;
        grid_add(&grid, cpu_cell(page, row, times_work_ns(&row->self)));
        grid_add(&grid, cpu_cell(page, row, times_work_ns(&row->total)));
        code_columns_fill(&grid, analysis, place, &row->subject);
        add_names(&grid, row);
    }
    if (!shown)
        return;
    page_heading(page, title, cells_remark(page, analysis));
    grid_finish(&grid);
    page_rest(page, hidden);
}

static uint64_t spin_of(const struct code_row *row)
{
    return row->self.spin_ns;
}

static uint64_t off_cpu_of(const struct code_row *row)
{
    return row->self.off_cpu_ns;
}

static void put_waiting(struct page *page, const struct analysis *analysis, bool spinning,
                        size_t rows)
{
    const struct grid_column columns[] = {{.heading = spinning ? "self" : "off CPU"},
                                          {.heading = "instr", .optional = true},
                                          FUNCTION_COLUMN,
                                          {.heading = "where", .left = true}};
    const struct times *run = &analysis->run.times;
    uint64_t whole_ns = spinning ? run->cpu_ns : times_all_ns(run);
    uint64_t (*time_of)(const struct code_row *) = spinning ? spin_of : off_cpu_of;
    code_row_list longest = code_longest(&analysis->code.functions, time_of);
    struct grid grid = GRID(page, columns);
    for (size_t i = 0; i < MIN_OF(longest.count, rows); i++) {
        const struct code_row *row = longest.items[i];
        if (rows != SIZE_MAX && (double)time_of(row) < NOTABLE_SHARE * (double)whole_ns)
            break;
        grid_add(&grid, words_time(page, time_of(row), whole_ns));
        grid_add(&grid, spinning ? cell_count(page, &row->subject, "instructions") : "");
        add_names(&grid, row);
    }
    if (grid.cells.count)
        page_heading(page, spinning ? "Spin-waiting" : "Threads asleep, in I/O or preempted",
                     words_time_remark(page, analysis));
    grid_finish(&grid);
    array_deinit(&longest);
}

static void put_unplaced(struct page *page, const struct analysis *analysis)
{
    uint64_t ns = analysis->code.unplaced_cpu_ns, whole_ns = analysis->run.times.cpu_ns;
    const char *time = words_time(page, ns, whole_ns);
    if (analysis->run.times.samples && ns > whole_ns / 100 && *time)
        page_line(page, "  %s%s has no stack, and so no function", time, page->percent ? "" : " s");
}

void section_flat_profile(struct page *page, const struct analysis *analysis, size_t rows)
{
    if (!analysis->code.functions.count)
        page_heading(page, "No functions", words_time_remark(page, analysis));
    put_work(page, analysis, "Functions", &analysis->code.functions, COLUMN_IN_FUNCTIONS, rows);
    put_unplaced(page, analysis);
    put_waiting(page, analysis, true, rows);
    put_waiting(page, analysis, false, rows);
    put_work(page, analysis, "Modules", &analysis->code.modules, COLUMN_IN_MODULES, rows);
    put_work(page, analysis, "Lines", &analysis->code.lines, COLUMN_IN_LINES, rows);
    section_misses_by_code(page, analysis, rows);
}
