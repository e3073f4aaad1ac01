// The hot loops, each under the loop around it.
#include "render/loops.h"

#include "base/cleanup.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/simulation.h"
#include "render/words.h"

// Loops below this share of the time and the instructions are shown only when all are asked for.
#define NOTABLE_SHARE 0.002
// The same for the time that includes what a loop calls.
#define NOTABLE_TOTAL_SHARE 0.05

struct node {
    const struct loop *loop; // NULL if it is not shown
    size_t first_child;
    size_t last_child;
    size_t next_sibling;
};

const char *words_loop_place(struct page *page, const struct profile *profile,
                             const struct loop *loop)
{
    const struct code_row *row = &loop->row;
    const char *place = words_place(page, profile, row->file, row->line, row->module);
    if (!row->file || !row->line)
        return page_text(page, "%s+0x%llx", place,
                         (unsigned long long)loop->versions.items[0]->compiled->address);
    return loop->source->last_line > row->line
               ? page_text(page, "%s-%u", place, loop->source->last_line)
               : place;
}

static bool is_notable(const struct analysis *analysis, const struct loop *loop)
{
    double whole_ns = (double)analysis->run.times.cpu_ns;
    return !code_row_spins(&loop->row) &&
           ((double)loop->row.self.cpu_ns > NOTABLE_SHARE * whole_ns ||
            (double)loop->row.total.cpu_ns > NOTABLE_TOTAL_SHARE * whole_ns ||
            loop->row.weight >
                NOTABLE_SHARE * subject_value(&analysis->run.subject, "instructions"));
}

// Node 0 is the root. Loops come in the order of their work, and so do the children of a node.
static size_t show(struct node *nodes, const struct loops *loops, const struct loop *loop)
{
    size_t added = 0;
    for (; loop && !nodes[loop - loops->by_id].loop; loop = loop->parent, added++) {
        size_t id = (size_t)(loop - loops->by_id);
        struct node *parent = &nodes[loop->parent ? loop->parent - loops->by_id : 0];
        nodes[id].loop = loop;
        *(parent->last_child ? &nodes[parent->last_child].next_sibling : &parent->first_child) = id;
        parent->last_child = id;
    }
    return added;
}

static const char *trips_cell(struct page *page, const struct loop *loop, uint64_t count)
{
    return loop->is_counted
               ? page_text(page, "%s%s", words_short(page, count), loop_is_partial(loop) ? "+" : "")
               : "";
}

static const char *ratio_cell(struct page *page, const struct loop *loop, double count,
                              uint64_t per)
{
    if (!loop->is_counted || !per)
        return "";
    double ratio = count / (double)per;
    return ratio < 99.95 ? page_text(page, "%.1f", ratio)
                         : words_short(page, (uint64_t)(ratio + 0.5));
}

static const char *function_cell(struct page *page, const struct profile *profile,
                                 const struct loop *loop)
{
    const struct profile_location *use = &profile->locations.items[loop->source->used_at];
    const char *name = words_function(page, profile->functions.items[loop->row.function].name);
    return use->line ? page_text(page, "%s, at %s", name,
                                 words_place(page, profile, use->file, use->line, 0))
                     : name;
}

static void add_row(struct grid *grid, const struct loop *loop, int depth)
{
    struct page *page = grid->page;
    const struct subject *subject = &loop->row.subject;
    const struct analysis *analysis = subject->analysis;
    uint64_t whole_ns = analysis->run.times.cpu_ns;
    grid_add(grid, words_time(page, loop->row.self.cpu_ns, whole_ns));
    grid_add(grid, loop->has_total ? words_time(page, loop->row.total.cpu_ns, whole_ns) : "");
    grid_add(grid, trips_cell(page, loop, loop->entries));
    grid_add(grid, trips_cell(page, loop, loop->iterations));
    grid_add(grid, ratio_cell(page, loop, (double)loop->iterations, loop->entries));
    grid_add(grid, ratio_cell(page, loop, loop->row.weight, loop->iterations));
    grid_add(grid, cell_flops(page, subject));
    grid_add(grid, cell_vector(page, subject));
    grid_add(grid,
             page_text(page, "%*s%s", depth, "", words_loop_place(page, analysis->profile, loop)));
    grid_add(grid, function_cell(page, analysis->profile, loop));
}

static void add_children(struct grid *grid, const struct node *nodes, size_t parent, int depth)
{
    for (size_t id = nodes[parent].first_child; id; id = nodes[id].next_sibling) {
        add_row(grid, nodes[id].loop, depth);
        add_children(grid, nodes, id, depth + 1);
    }
}

void section_loops(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "self", .optional = true},
        {.heading = "total", .optional = true},
        {.heading = "entries", .optional = true},
        {.heading = "iterations", .optional = true},
        {.heading = "per entry", .optional = true, .dispensable = true},
        {.heading = "instr/it", .optional = true, .dispensable = true},
        {.heading = "FLOPs", .optional = true, .dispensable = true},
        {.heading = "vector", .optional = true},
        {.heading = "loop", .left = true, .shrinks = true, .keeps_end = true},
        {.heading = "function", .left = true, .shrinks = true, .keeps_end = true},
    };
    const struct loops *loops = &analysis->loops;
    CLEANUP_FREE struct node *nodes = memory_zeroed(analysis->profile->loops.count, sizeof *nodes);
    size_t shown = 0;
    array_for_each (loop, &loops->all)
        if (shown < rows && (rows == SIZE_MAX || is_notable(analysis, *loop)))
            shown += show(nodes, loops, *loop);
    if (page->started && !shown)
        return;
    page_heading(page, "Loops", cells_remark(page, analysis));
    struct grid grid = GRID(page, columns);
    add_children(&grid, nodes, 0, 0);
    grid_finish(&grid);
    page_rest(page, loops->all.count - shown);
    if (loops_why_none(analysis))
        page_prose(page, 2, 4, "n/a: %s", loops_why_none(analysis));
    else if (!analysis->code.has_exact_counts)
        page_prose(page, 2, 4, "n/a entries, iterations: run with --counters=exact");
    section_misses_by_loop(page, analysis, rows);
}
