#include "render/grid.h"

#include "base/cleanup.h"

enum {
    NARROWEST_COLUMN = 12,
    // A longer cell pushes the rest of its own row aside, and not that of all rows.
    WIDEST_PADDING = 60,
};

void grid_add(struct grid *grid, const char *cell)
{
    *array_push(&grid->cells) = page_printable(grid->page, cell);
}

static size_t gap_before(const struct grid_column *column)
{
    return column->tight ? 1 : 2;
}

// 0 for a column that is left out.
static size_t *natural_widths(const struct grid *grid)
{
    size_t *widths = memory_zeroed(grid->column_count, sizeof *widths);
    for (size_t i = 0; i < grid->cells.count; i++) {
        size_t *width = &widths[i % grid->column_count];
        *width = MAX_OF(*width, text_columns(grid->cells.items[i]));
    }
    for (size_t i = 0; i < grid->column_count; i++)
        if (grid->columns[i].heading && (widths[i] || !grid->columns[i].optional))
            widths[i] = MAX_OF(widths[i], strlen(grid->columns[i].heading));
    return widths;
}

static size_t total_width(const struct grid *grid, const size_t *widths)
{
    size_t total = 0;
    for (size_t i = 0; i < grid->column_count; i++)
        total += widths[i] ? gap_before(&grid->columns[i]) + widths[i] : 0;
    return total;
}

size_t grid_width(const struct grid *grid)
{
    CLEANUP_FREE size_t *widths = natural_widths(grid);
    return total_width(grid, widths);
}

static void shrink(const struct grid *grid, size_t *widths)
{
    for (size_t i = 0; i < grid->column_count; i++)
        if (grid->columns[i].dispensable && total_width(grid, widths) > grid->page->width)
            widths[i] = 0;
    for (size_t total = total_width(grid, widths); total > grid->page->width; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < grid->column_count; i++)
            if (grid->columns[i].shrinks && widths[i] > (widest ? *widest : NARROWEST_COLUMN))
                widest = &widths[i];
        if (!widest)
            return;
        --*widest;
    }
}

static void print_row(const struct grid *grid, const size_t *widths, const char *const *cells)
{
    CLEANUP_FREE char *line = NULL;
    size_t size;
    FILE *out = memory_checked(open_memstream(&line, &size));
    size_t blanks = 0; // held back, so that no line ends with any
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];
        if (!widths[i])
            continue;
        const char *cell = cells ? cells[i] : column->heading;
        if (grid->page->width)
            cell = (column->keeps_end ? page_cut_start : page_cut_end)(grid->page, cell, widths[i]);
        size_t padding = widths[i] - MIN_OF(text_columns(cell), widths[i]);
        blanks += gap_before(column) + (column->left ? 0 : padding);
        if (*cell) {
            fprintf(out, "%*s%s", (int)blanks, "", cell);
            blanks = 0;
        }
        blanks += column->left ? padding : 0;
    }
    fclose(out);
    page_line(grid->page, "%s", line);
}

static void print_grid(const struct grid *grid)
{
    CLEANUP_FREE size_t *widths = natural_widths(grid);
    if (grid->page->width)
        shrink(grid, widths);
    else
        for (size_t i = 0; i < grid->column_count; i++)
            widths[i] = MIN_OF(widths[i], WIDEST_PADDING);
    if (grid->columns[0].heading && grid->cells.count)
        print_row(grid, widths, NULL);
    for (size_t i = 0; i + grid->column_count <= grid->cells.count; i += grid->column_count)
        print_row(grid, widths, &grid->cells.items[i]);
}

void grid_finish(struct grid *grid)
{
    if (!grid->page->sink)
        print_grid(grid);
    else if (grid->cells.count)
        grid->page->sink->table(grid->page->sink, grid);
    array_deinit(&grid->cells);
}
