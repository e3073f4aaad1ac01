#include "render/parallel/breakdown.h"

#include "analysis/parallel/breakdown.h"
#include "base/cleanup.h"
#include "render/grid.h"
#include "render/parallel/cells.h"

enum {
    BAR_COLUMNS = 24,
    MOST_MEMBERS_IN_FULL = 64,
};

static int compare_times(const void *first, const void *second, void *context)
{
    const double *seconds = context;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    return COMPARE(seconds[b], seconds[a]) ?: COMPARE(a, b);
}

// All in their order or, if there are too many, those with the most and the least time.
static member_list members_to_show(const struct distribution *times, size_t rows)
{
    bool has_room = times->count <= MAX_OF(rows, MOST_MEMBERS_IN_FULL);
    member_list members = {0};
    for (size_t member = 0; member < times->count; member++)
        if (has_room || !isnan(times->seconds[member]))
            *array_push(&members) = member;
    if (has_room || members.count <= rows)
        return members;
    qsort_r(members.items, members.count, sizeof *members.items, compare_times, times->seconds);
    size_t least = rows / 2;
    memmove(members.items + rows - least, members.items + members.count - least,
            least * sizeof *members.items);
    members.count = rows;
    return members;
}

static void add_member(struct grid *grid, const struct group *group, size_t member)
{
    const struct worker *worker = group->of_ranks ? NULL : &group->team->workers.items[member];
    grid_add(grid, !worker                  ? page_text(grid->page, "%zu", member)
                   : group->team->has_ranks ? page_text(grid->page, "%u", worker->rank)
                                            : "");
    grid_add(grid, worker ? page_text(grid->page, "%u", worker->number) : "");
}

static void put_breakdown(struct page *page, const struct breakdown *breakdown,
                          const struct group *group, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "rank", .optional = true},
        {.heading = "thread", .optional = true},
        {.heading = "calls", .optional = true},
        {.heading = "bytes", .optional = true},
        {.heading = "shortest", .optional = true, .dispensable = true},
        {.heading = "longest", .optional = true},
        {.heading = "seconds"},
        {.heading = "", .left = true},
    };
    CLEANUP(distribution_deinit)
    struct distribution times = distribution_of(&breakdown->spread, group, 0);
    CLEANUP_FREE struct call_sums *all_sums = breakdown_sums(breakdown, group);
    member_list members = members_to_show(&times, rows);
    struct grid grid = GRID(page, columns);
    array_for_each (member, &members) {
        struct call_sums sums = all_sums ? all_sums[*member] : NO_CALLS;
        double seconds = times.seconds[*member];
        add_member(&grid, group, *member);
        grid_add(&grid, cell_amount(page, sums.calls));
        grid_add(&grid, cell_amount(page, sums.bytes));
        grid_add(&grid, sums.min_ns <= sums.max_ns ? cell_duration(page, sums.min_ns) : "");
        grid_add(&grid, sums.min_ns <= sums.max_ns ? cell_duration(page, sums.max_ns) : "");
        grid_add(&grid, isnan(seconds) ? "n/a" : cell_call_seconds(page, seconds, &sums));
        grid_add(&grid, cell_bar(page, seconds / times.most, BAR_COLUMNS));
    }
    grid_finish(&grid);
    page_rest(page, times.count - members.count);
    page_line(page, "  least %s s, mean %s s, most %s s", cell_seconds(page, times.least),
              cell_seconds(page, times.mean), cell_seconds(page, times.most));
    array_deinit(&members);
}

struct error *render_breakdown(const struct analysis *analysis, const char *row, bool by_thread,
                               const struct text_options *options, FILE *out)
{
    const struct team *team = &analysis->parallel->team;
    CLEANUP(breakdowns_deinit) struct breakdowns found = {0};
    TRY(breakdowns_find(analysis, row, &found));
    CLEANUP(page_deinit)
    struct page page = {
        .out = out, .width = options->width, .bold = options->bold, .started = options->views};
    struct group group = by_thread ? group_of_workers(team) : group_of_run(team);
    array_for_each (breakdown, &found.all) {
        page_heading(&page,
                     page_text(&page, "%s by %s", breakdown->title, cell_member_kind(&group)),
                     cell_time_remark(&page, analysis, breakdown->time_kind));
        put_breakdown(&page, breakdown, &group, options->rows);
    }
    return NULL;
}
