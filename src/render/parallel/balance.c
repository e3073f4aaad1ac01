// The lines whose time is uneven, and who sent how much to whom.
#include "render/grid.h"
#include "render/parallel/cells.h"
#include "render/parallel/sections.h"
#include "render/words.h"

enum {
    GRAPH_COLUMNS = 64,
    MATRIX_COLUMNS = 64,
    MOST_RANKS_IN_FIGURES = 8,
};

// 0 to 9 for tenths of the most.
static char level_of(double value, double most)
{
    if (isnan(value))
        return '.';
    return (char)('0' + (most > 0 ? (int)fmin(fmax(10 * value / most, 0), 9) : 0));
}

// Where a column stands for several members, it shows the one that is furthest from the mean.
static const char *graph_of(struct page *page, const struct distribution *times, size_t per_column)
{
    char *graph = arena_zeroed(&page->arena, GRAPH_COLUMNS + 1, 1);
    for (size_t first = 0; first < times->count; first += per_column) {
        double shown = NAN;
        for (size_t member = first; member < MIN_OF(first + per_column, times->count); member++)
            if (isnan(shown) ||
                fabs(times->seconds[member] - times->mean) > fabs(shown - times->mean))
                shown = times->seconds[member];
        graph[strlen(graph)] = level_of(shown, times->most);
    }
    return graph;
}

static void put_line(struct page *page, const struct profile *profile,
                     const struct uneven_line *line)
{
    const struct profile_function *function = &profile->functions.items[line->function];
    const struct distribution *times = &line->distribution;
    const struct group *group = &line->group;
    page_line(page, "%8s s  %s: %s in %s", cell_seconds(page, line->gain_seconds),
              words_place(page, profile, line->file, line->line, function->module),
              line->site ? line->site->operation : "computation (sampled)",
              words_function(page, function->name ?: "[unknown]"));
    const char *of_rank = "";
    if (!group->of_ranks && group->team->has_ranks)
        of_rank =
            page_text(page, " of rank %u", group->team->workers.items[group->first_worker].rank);
    size_t waits_most = times->most_at;
    const member_list *named = line->late.count ? &line->late : &(member_list){&waits_most, 1, 1};
    const char *role = !uneven_line_waits(line)          ? "longest"
                       : !line->late.count               ? "waiting most"
                       : site_holds_all_back(line->site) ? "waiting least"
                                                         : "waiting for";
    page_prose(page, 12, 12, "%s to %s s, mean %s; %s: %s%s %s%s", cell_seconds(page, times->least),
               cell_seconds(page, times->most), cell_seconds(page, times->mean), role,
               cell_member_kind(group), named->count > 1 ? "s" : "",
               members_in_words(&page->arena, named), of_rank);
    size_t per_column = (times->count - 1) / GRAPH_COLUMNS + 1;
    page_line(page, "%12s[%s]", "", graph_of(page, times, per_column));
}

void section_balance(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct parallel *parallel = analysis->parallel;
    const uneven_line_list *lines = &parallel->uneven_lines;
    if (!lines->count) {
        page_heading(page, "No uneven lines",
                     parallel->team.workers.count > 1 ? NULL : "at most one thread did the work");
        return;
    }
    page_heading(page, "Uneven lines",
                 cell_time_remark(page, analysis, "wall seconds that could be won"));
    size_t shown = MIN_OF(lines->count, rows);
    for (size_t i = 0; i < shown; i++)
        put_line(page, analysis->profile, &lines->items[i]);
    page_rest(page, lines->count - shown);
    page_line(page, "  [...]: the time of each rank or thread in turn, in tenths of the most");
    if (parallel_was_preempted(parallel))
        page_prose(page, 2, 4,
                   "Waits include those for partners that were preempted, for up to %s s each",
                   words_number(page, parallel->most_preempted_seconds));
}

static void put_figures(struct page *page, const struct matrix *matrix)
{
    struct grid_column columns[MOST_RANKS_IN_FIGURES + 1] = {{.heading = "from \\ to"}};
    for (size_t to = 0; to < matrix->blocks; to++)
        columns[to + 1].heading = page_text(page, "%zu", to);
    struct grid grid = {.page = page, .columns = columns, .column_count = matrix->blocks + 1};
    for (size_t from = 0; from < matrix->blocks; from++) {
        grid_add(&grid, page_text(page, "%zu", from));
        for (size_t to = 0; to < matrix->blocks; to++) {
            double bytes = matrix->bytes[from * matrix->blocks + to];
            grid_add(&grid, isnan(bytes) ? "." : words_short(page, bytes));
        }
    }
    grid_finish(&grid);
}

static void put_levels(struct page *page, const struct matrix *matrix)
{
    page_prose(page, 2, 2, "From the row's %s to the column's, in tenths of %s bytes; '.' is none.",
               matrix->ranks_per_block > 1 ? page_text(page, "%zu ranks", matrix->ranks_per_block)
                                           : "rank",
               words_short(page, matrix->most_bytes));
    for (size_t from = 0; from < matrix->blocks; from++) {
        char row[MATRIX_COLUMNS + 1] = "";
        for (size_t to = 0; to < matrix->blocks; to++)
            row[to] = level_of(matrix->bytes[from * matrix->blocks + to], matrix->most_bytes);
        page_line(page, "  %6zu  %s", from * matrix->ranks_per_block, row);
    }
}

static void put_largest(struct page *page, const traffic_list *traffic, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "from"}, {.heading = "to"}, {.heading = "bytes"}, {.heading = "transfers"}};
    traffic_list largest = traffic_largest(traffic, rows);
    struct grid grid = GRID(page, columns);
    array_for_each (pair, &largest) {
        grid_add(&grid, page_text(page, "%u", pair->from));
        grid_add(&grid, page_text(page, "%u", pair->to));
        grid_add(&grid, words_whole(page, pair->bytes));
        grid_add(&grid, words_whole(page, pair->operations));
    }
    page_heading(page, "Busiest pairs of ranks", NULL);
    grid_finish(&grid);
    page_rest(page, traffic->count - largest.count);
    array_deinit(&largest);
}

void section_matrix(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct parallel *parallel = analysis->parallel;
    if (!parallel->traffic.count) {
        page_heading(page, "No matrix", "no send, put or get was recorded");
        return;
    }
    page_heading(page, "Bytes between ranks", "sends, puts and gets; not collectives");
    struct matrix matrix = matrix_of(&parallel->traffic, parallel->team.rank_count, MATRIX_COLUMNS);
    if (matrix.blocks <= MOST_RANKS_IN_FIGURES) {
        put_figures(page, &matrix);
    } else {
        put_levels(page, &matrix);
        put_largest(page, &parallel->traffic, rows);
    }
    free(matrix.bytes);
}
