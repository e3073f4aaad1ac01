// The call tree.
#include "analysis/tree.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    DEEPEST_INDENT = 24, // levels; deeper calls show their depth as a number
    NOTABLE_PARTS = 200, // a call is shown if it has one part in so many of the time
    ROWS_FOR_EACH = 3,   // a tree needs rows for its paths as well as for their ends
};

static const char *call_cell(struct page *page, const struct profile *profile,
                             const struct call_node *node)
{
    const char *name = words_function(page, call_node_name(node, profile));
    const char *depth = node->depth > DEEPEST_INDENT ? page_text(page, "%zu: ", node->depth) : "";
    return page_text(page, "%*s%s%s%s", (int)MIN_OF(node->depth, DEEPEST_INDENT), "", depth, name,
                     node->inlined ? " (inlined)" : "");
}

static size_t count_from(const call_tree *tree, uint64_t least_ns)
{
    size_t count = 0;
    array_for_each (node, tree)
        count += times_all_ns(&node->total) >= least_ns;
    return count;
}

static void put_tree(struct page *page, const struct analysis *analysis, const struct scope *scope,
                     size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "total"},
        {.heading = "self"},
        {.heading = "spinning", .optional = true},
        {.heading = "off CPU", .optional = true},
        {.heading = "", .left = true, .shrinks = true},
    };
    call_tree tree = call_tree_build(analysis->profile, scope->id);
    uint64_t whole_ns = times_all_ns(&scope->times);
    uint64_t least_ns = rows == SIZE_MAX ? 0 : whole_ns / NOTABLE_PARTS + 1;
    while (least_ns && least_ns < whole_ns / 2 &&
           count_from(&tree, least_ns) / ROWS_FOR_EACH > rows)
        least_ns += least_ns / 4 + 1;

    struct grid grid = GRID(page, columns);
    array_for_each (node, &tree) {
        if (times_all_ns(&node->total) < least_ns)
            continue;
        grid_add(&grid, words_time(page, node->total.cpu_ns, whole_ns));
        grid_add(&grid, words_time(page, node->self.cpu_ns, whole_ns));
        grid_add(&grid, words_time(page, node->total.spin_ns, whole_ns));
        grid_add(&grid, words_time(page, node->total.off_cpu_ns, whole_ns));
        grid_add(&grid, call_cell(page, analysis->profile, node));
    }
    grid_finish(&grid);
    size_t hidden = tree.count - count_from(&tree, least_ns);
    if (hidden)
        page_line(page, "  ... and %s, which --all shows",
                  words_counted(page, hidden, "shorter call", "shorter calls"));
    array_deinit(&tree);
}

void section_call_tree(struct page *page, const struct analysis *analysis, size_t rows)
{
    page_heading(page, "Call tree", words_time_remark(page, analysis));
    if (!analysis_why_no_times(analysis))
        put_tree(page, analysis, &analysis->run, rows);
}

void section_thread_trees(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct profile *profile = analysis->profile;
    if (analysis_why_no_times(analysis)) {
        section_call_tree(page, analysis, rows);
        return;
    }
    for (size_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (!times_all_ns(&analysis->threads[id].times))
            continue;
        const char *title =
            page_text(page, "Thread %d of %s", thread->tid,
                      words_process(page, &profile->processes.items[thread->process]));
        page_heading(page, title, words_time_remark(page, analysis));
        put_tree(page, analysis, &analysis->threads[id], rows);
    }
}
