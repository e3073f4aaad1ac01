// The call tree.
#include "analysis/tree.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    WIDEST_INDENT = 28, // deeper calls show their depth as a number
    ROWS_FOR_EACH = 3,  // a tree needs rows for its paths as well as for their ends
};

#define NOTABLE_SHARE 0.005
// Idle helper threads are off the CPU all the time, and would crowd out the work.
#define OFF_CPU_WEIGHT 0.1

// Never more for a call than for its caller.
static double prominence(const struct call_node *node, const struct times *whole)
{
    double all_ns = (double)times_all_ns(whole) + 1;
    double cpu_share = (double)node->total.cpu_ns / MAX_OF((double)whole->cpu_ns, all_ns / 100);
    return MAX_OF(cpu_share, OFF_CPU_WEIGHT * (double)node->total.off_cpu_ns / all_ns);
}

struct selection {
    double least; // prominence
    size_t count;
    size_t depth;
};

static struct selection select_calls(const call_tree *tree, const struct times *whole, size_t rows)
{
    struct selection selection = {.least = rows == SIZE_MAX ? 0 : NOTABLE_SHARE};
    for (;;) {
        array_for_each (node, tree) {
            if (prominence(node, whole) >= selection.least) {
                selection.count++;
                selection.depth = MAX_OF(selection.depth, node->depth);
            }
        }
        if (selection.count / ROWS_FOR_EACH <= rows || selection.least > OFF_CPU_WEIGHT / 2)
            return selection;
        selection = (struct selection){.least = selection.least * 1.25};
    }
}

static const char *call_cell(struct page *page, const struct profile *profile,
                             const struct call_node *node, size_t step)
{
    const char *name = words_function(page, call_node_name(node, profile));
    size_t indent = node->depth * step;
    const char *depth = indent > WIDEST_INDENT ? page_text(page, "%zu: ", node->depth) : "";
    return page_text(page, "%*s%s%s%s", (int)MIN_OF(indent, WIDEST_INDENT), "", depth, name,
                     node->inlined ? " (inlined)" : "");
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
    struct selection selection = select_calls(&tree, &scope->times, rows);
    size_t step = 2 * selection.depth <= WIDEST_INDENT ? 2 : 1;
    // A thread's shares add up to its wall time; the run's agree with the flat profile.
    uint64_t all_ns = times_all_ns(&scope->times);
    uint64_t cpu_whole_ns = scope->id ? all_ns : scope->times.cpu_ns;

    struct grid grid = GRID(page, columns);
    array_for_each (node, &tree) {
        if (prominence(node, &scope->times) < selection.least)
            continue;
        grid_add(&grid, words_time(page, node->total.cpu_ns, cpu_whole_ns));
        grid_add(&grid, words_time(page, node->self.cpu_ns, cpu_whole_ns));
        grid_add(&grid, words_time(page, node->total.spin_ns, cpu_whole_ns));
        grid_add(&grid, words_time(page, node->total.off_cpu_ns, all_ns));
        grid_add(&grid, call_cell(page, analysis->profile, node, step));
    }
    grid_finish(&grid);
    page_rest(page, tree.count - selection.count);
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
