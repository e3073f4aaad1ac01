#include "render/simulation.h"

#include <math.h>

#include "base/cleanup.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/loops.h"
#include "render/words.h"

// Code is listed if it has this share of the run's time,
#define NOTABLE_TIME_SHARE 0.01
// or this share of one kind of miss, of which it also has so many for each instruction of the run.
#define NOTABLE_MISS_SHARE 0.02
#define NOTABLE_MISS_RATE 1e-5
// Below this share of the CPU time, the cost of bursts that gave no figures is not worth a line.
#define NOTABLE_COST 0.01
#define NOTABLE_CONFLICTS 0.1
// The summary leaves out a smaller share of misses.
#define SLIGHT_PERCENT 0.05

enum {
    ACCESSES_OF_A_LOOP = 4
};

static const char *const miss_names[] = {"l1d_misses", "l2_misses", "llc_misses", "tlb_misses",
                                         "branch_misses"};

static const char *bytes_text(struct page *page, const struct subject *subject, const char *name)
{
    struct reading bytes = subject_reading(subject, name);
    return words_flagged(page, bytes, words_bytes(page, (double)bytes.value));
}

// Empty if it is absent or slight. `whole` is what could have missed.
static const char *miss_text(struct page *page, const struct subject *run, const char *title,
                             const char *name, const char *whole)
{
    struct reading misses = subject_reading(run, name);
    double percent = 100 * (double)misses.value / subject_value(run, whole);
    if (!reading_is_present(misses) || !isfinite(percent) || percent < SLIGHT_PERCENT)
        return "";
    const char *number = page_text(page, "%.*f%%", percent < 9.95, percent);
    return page_text(page, "%s %s", title, words_flagged(page, misses, number));
}

static void add_unless_empty(name_list *list, const char *text)
{
    if (*text)
        *array_push(list) = text;
}

static const char *main_figures(struct page *page, const struct subject *run)
{
    CLEANUP(name_list_deinit) name_list levels = {0};
    CLEANUP(name_list_deinit) name_list parts = {0};
    add_unless_empty(&levels, miss_text(page, run, "L1", "l1d_misses", "loads_and_stores"));
    add_unless_empty(&levels, miss_text(page, run, "L2", "l2_misses", "loads_and_stores"));
    add_unless_empty(&levels, miss_text(page, run, "TLB", "tlb_misses", "loads_and_stores"));
    if (levels.count)
        *array_push(&parts) =
            page_text(page, "accesses miss %s", name_list_join(&levels, ", ", &page->arena));
    double dram_bytes =
        subject_value(run, "dram_read_bytes") + subject_value(run, "dram_write_bytes");
    double core_bytes = subject_value(run, "load_bytes") + subject_value(run, "store_bytes");
    if (100 * dram_bytes > SLIGHT_PERCENT * core_bytes)
        *array_push(&parts) =
            page_text(page, "DRAM %s read, %s written", bytes_text(page, run, "dram_read_bytes"),
                      bytes_text(page, run, "dram_write_bytes"));
    add_unless_empty(&parts,
                     miss_text(page, run, "mispredicted branches", "branch_misses", "branches"));
    if (!parts.count && reading_is_present(subject_reading(run, "l1d_misses")))
        return "next to no misses";
    return name_list_join(&parts, "; ", &page->arena);
}

void section_simulation(struct page *page, const struct analysis *analysis, bool with_figures)
{
    const struct subject *run = &analysis->run.subject;
    double cost = subject_value(run, "simulation_seconds") / subject_value(run, "cpu_seconds");
    const char *figures = with_figures ? main_figures(page, run) : "";
    if (analysis->simulation.is_full)
        page_prose(page, 2, 4, "Simulated in full, which stretches all times%s%s",
                   *figures ? ": " : "", figures);
    else if (*figures)
        page_prose(page, 2, 4, "Simulated, for %.0f%% of the CPU time: %s",
                   isfinite(cost) ? 100 * cost : 0, figures);
    else if (isfinite(cost) && cost >= NOTABLE_COST)
        page_prose(page, 2, 4, "The simulation took %.0f%% of the CPU time", 100 * cost);
}

static const char *estimate_cell(struct page *page, const struct subject *subject, const char *name)
{
    struct reading reading = subject_reading(subject, name);
    return reading_is_present(reading)
               ? words_flagged(page, reading, words_short(page, reading.value))
               : "";
}

static bool is_simulated(const struct subject *subject, const char *name)
{
    struct reading reading = subject_reading(subject, name);
    return reading_is_present(reading) && reading.source == READING_SIMULATED;
}

static bool is_notable(const struct code_row *row, size_t rows)
{
    const struct scope *run = &row->subject.analysis->run;
    if (!row->error_bounds || code_row_spins(row))
        return false;
    if (rows == SIZE_MAX ||
        (double)row->self.cpu_ns > NOTABLE_TIME_SHARE * (double)run->times.cpu_ns)
        return true;
    double least = NOTABLE_MISS_RATE * subject_value(&run->subject, "instructions");
    for (size_t i = 0; i < COUNT_OF(miss_names); i++)
        if (subject_value(&row->subject, miss_names[i]) >
            fmax(least, NOTABLE_MISS_SHARE * subject_value(&run->subject, miss_names[i])))
            return true;
    return false;
}

#define MISS_COLUMNS                                                                \
    {.heading = "IPC", .optional = true, .dispensable = true},                      \
        {.heading = "L1", .optional = true}, {.heading = "L2", .optional = true},   \
        {.heading = "LLC", .optional = true}, {.heading = "TLB", .optional = true}, \
    {                                                                               \
        .heading = "branch", .optional = true                                       \
    }

static const struct grid_column miss_columns[] = {
    MISS_COLUMNS,
    {.heading = "where", .left = true, .optional = true, .shrinks = true, .keeps_end = true},
    {.heading = "function", .left = true, .shrinks = true, .keeps_end = true},
};

static void add_figures(struct grid *grid, const struct subject *subject)
{
    struct page *page = grid->page;
    const char *ipc = cell_metric(page, subject, "ipc");
    grid_add(grid, *ipc ? words_flagged(page, subject_reading(subject, "ipc"), ipc) : "");
    for (size_t i = 0; i < COUNT_OF(miss_names); i++)
        grid_add(grid, estimate_cell(page, subject, miss_names[i]));
}

static void add_misses(struct grid *grid, const struct code_row *row, const char *place)
{
    const struct profile *profile = row->subject.analysis->profile;
    add_figures(grid, &row->subject);
    grid_add(grid, place);
    grid_add(grid, words_function(grid->page, profile->functions.items[row->function].name));
}

static void finish_misses(struct grid *grid, const struct analysis *analysis, const char *title)
{
    if (grid->cells.count)
        page_heading(grid->page, title,
                     analysis->simulation.is_full ? "simulated in full"
                                                  : "simulated; IPC from CPU time, translated");
    grid_finish(grid);
}

static void put_code(struct page *page, const struct analysis *analysis, const char *title,
                     const struct code_table *table, size_t rows)
{
    struct grid grid = GRID(page, miss_columns);
    size_t shown = 0;
    array_for_each (row, table) {
        if (shown == rows || !is_notable(row, rows))
            continue;
        shown++;
        add_misses(&grid, row,
                   table == &analysis->code.lines
                       ? words_place(page, analysis->profile, row->file, row->line, row->module)
                       : "");
    }
    finish_misses(&grid, analysis, title);
}

void section_misses_by_code(struct page *page, const struct analysis *analysis, size_t rows)
{
    put_code(page, analysis, "Misses by function", &analysis->code.functions, rows);
    put_code(page, analysis, "Misses by line", &analysis->code.lines, rows);
}

void section_misses_by_region(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        MISS_COLUMNS, {.heading = "region", .left = true, .shrinks = true}};
    struct grid grid = GRID(page, columns);
    for (size_t i = 0; i < MIN_OF(analysis->regions.count, rows); i++) {
        const struct region_sum *sum = &analysis->regions.items[i];
        if (!is_simulated(&sum->subject, "l1d_misses"))
            continue;
        add_figures(&grid, &sum->subject);
        grid_add(&grid, sum->region->label);
    }
    finish_misses(&grid, analysis, "Misses by region");
}

// The copies that unrolling has made of one access of the source. The first has the most misses.
struct access_group {
    const struct access *first;
    double executions;
    struct reading misses[2];
};

typedef ARRAY(struct access_group) access_group_list;

static bool are_alike(const struct access *a, const struct access *b)
{
    return a->row.file == b->row.file && a->row.line == b->row.line && a->pattern == b->pattern &&
           a->sharing == b->sharing && a->seen->reads == b->seen->reads &&
           a->seen->writes == b->seen->writes && a->seen->size == b->seen->size &&
           (a->pattern != PATTERN_STRIDED || a->seen->stride == b->seen->stride);
}

static access_group_list groups_of(const struct loop *loop)
{
    static const char *const names[] = {"l1d_misses", "llc_misses"};
    access_group_list groups = {0};
    array_for_each (item, &loop->accesses) {
        struct access_group *group = NULL;
        array_for_each (known, &groups)
            group = are_alike(known->first, *item) ? known : group;
        group = group ?: array_push(&groups);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            struct reading more = subject_reading(&(*item)->row.subject, names[i]);
            struct reading *sum = &group->misses[i];
            if (!group->first || !reading_is_present(*sum))
                *sum = more;
            else if (reading_is_present(more))
                *sum = reading_derive(sum->value + more.value, *sum, more);
        }
        group->first = group->first ?: *item;
        group->executions += (*item)->seen->executions;
    }
    return groups;
}

static const char *share_cell(struct page *page, bool is_shown, double share)
{
    return is_shown ? page_text(page, "%.0f%%", 100 * share) : "";
}

static void add_access(struct grid *grid, const struct loop *loop, const struct access_group *group)
{
    struct page *page = grid->page;
    const struct profile *profile = loop->row.subject.analysis->profile;
    const struct access *access = group->first;
    const struct profile_access *seen = access->seen;
    const char *verb = seen->reads && seen->writes ? "update" : seen->writes ? "write" : "read";
    for (size_t i = 0; i < COUNT_OF(group->misses); i++)
        grid_add(grid,
                 words_flagged(page, group->misses[i], words_short(page, group->misses[i].value)));
    grid_add(grid, page_text(page, "%s %u B", verb, seen->size));
    grid_add(grid, access_pattern_name(access->pattern) ?: "");
    grid_add(grid, access->pattern == PATTERN_STRIDED ? words_whole(page, seen->stride) : "");
    grid_add(grid, share_cell(page, access->line_use >= 0, access->line_use));
    grid_add(grid,
             share_cell(page, access->conflict_share >= NOTABLE_CONFLICTS, access->conflict_share));
    grid_add(grid, access_sharing_name(access->sharing) ?: "");
    grid_add(grid, access->row.line ? words_place(page, profile, access->row.file, access->row.line,
                                                  access->row.module)
                                    : words_loop_place(page, profile, loop));
}

// An access that next to never misses tells nothing, unless its line is shared.
static bool is_telling(const struct access_group *group, const struct loop *loop)
{
    const double least_miss_rate = 0.001, least_share = 0.02;
    double misses = (double)group->misses[0].value;
    return group->first->sharing ||
           (misses >= least_miss_rate * group->executions &&
            misses > least_share * subject_value(&loop->row.subject, "l1d_misses"));
}

static void add_accesses(struct grid *grid, const struct loop *loop, size_t most)
{
    access_group_list groups = groups_of(loop);
    array_for_each (group, &groups) {
        if (most && is_telling(group, loop)) {
            add_access(grid, loop, group);
            most--;
        }
    }
    array_deinit(&groups);
}

void section_misses_by_loop(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column access_columns[] = {
        {.heading = "L1"},
        {.heading = "LLC"},
        {.heading = "access", .left = true},
        {.heading = "pattern", .left = true, .optional = true},
        {.heading = "stride", .optional = true},
        {.heading = "used", .optional = true},
        {.heading = "conflicts", .optional = true},
        {.heading = "sharing", .left = true, .optional = true},
        {.heading = "where", .left = true, .shrinks = true, .keeps_end = true},
    };
    struct grid loops = GRID(page, miss_columns), accesses = GRID(page, access_columns);
    size_t shown = 0;
    array_for_each (loop, &analysis->loops.all) {
        if (shown == rows || !is_notable(&(*loop)->row, rows))
            continue;
        shown++;
        add_misses(&loops, &(*loop)->row, words_loop_place(page, analysis->profile, *loop));
        add_accesses(&accesses, *loop, rows == SIZE_MAX ? rows : ACCESSES_OF_A_LOOP);
    }
    finish_misses(&loops, analysis, "Misses by loop");
    if (accesses.cells.count)
        page_heading(page, "Their accesses", "simulated misses; used: of each cache line fetched");
    grid_finish(&accesses);
}

static void add_flow(struct grid *grid, const struct subject *run, const char *title,
                     const char *name)
{
    struct page *page = grid->page;
    struct reading bytes = subject_reading(run, name);
    double rate = (double)bytes.value / subject_value(run, "wall_seconds");
    bool is_sampled = run->analysis->simulation.is_sampled;
    if (!reading_is_present(bytes))
        return;
    grid_add(grid, title);
    grid_add(grid, bytes_text(page, run, name));
    grid_add(grid, is_sampled ? words_bytes(page, bytes.error_bound) : "");
    grid_add(grid,
             is_sampled && isfinite(rate)
                 ? words_flagged(page, bytes, page_text(page, "%s/s", words_bytes(page, rate)))
                 : "");
}

void section_simulated_traffic(struct page *page, const struct analysis *analysis)
{
    static const struct grid_column columns[] = {
        {.heading = "", .left = true},
        {.heading = "bytes"},
        {.heading = "error bound", .optional = true},
        {.heading = "rate", .optional = true},
    };
    const struct subject *run = &analysis->run.subject;
    struct reading read = subject_reading(run, "dram_read_bytes");
    page_heading(page, "Memory traffic of the program",
                 page_text(page, "%s s, translated; simulated",
                           words_number(page, subject_value(run, "wall_seconds"))));
    if (!is_simulated(run, "dram_read_bytes")) {
        page_prose(page, 2, 4, "n/a: %s", words_cause(page, read.reason ?: "", read.remedy));
        return;
    }
    struct grid grid = GRID(page, columns);
    add_flow(&grid, run, "read", "dram_read_bytes");
    add_flow(&grid, run, "written", "dram_write_bytes");
    add_flow(&grid, run, "read, with half the last cache", "dram_read_bytes_half_llc");
    grid_finish(&grid);
    page_prose(page, 2, 4, "~ estimates, from a model of the caches %s",
               analysis->simulation.caches ?: "");
}

const char *words_estimates_of_tools(struct page *page, const struct analysis *analysis)
{
    const struct simulation *simulation = &analysis->simulation;
    if (simulation->is_full)
        return "misses are simulated, in full, which stretches all times";
    if (!(simulation->clock_hz > 0))
        return NULL;
    return page_text(page, "cycles are CPU time at a measured %.2f GHz%s",
                     simulation->clock_hz / 1e9,
                     simulation->is_sampled ? ", and misses are simulated, in bursts "
                                              "(FATHOM_SIMULATE=full simulates every access)"
                                            : "");
}
