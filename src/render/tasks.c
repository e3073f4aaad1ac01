// Who ran, and in what setting.
#include "base/cleanup.h"
#include "base/map.h"
#include "render/cells.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/words.h"

enum {
    FEWEST_THREADS = 4 // rows for each process, however many there are
};

static const char *seconds_cell(struct page *page, struct reading reading)
{
    return words_flagged(page, reading, page_text(page, "%.3Lf", reading.value));
}

static void add_scope(struct grid *grid, const struct scope *scope, int id, const char *off_cpu,
                      const char *name)
{
    struct page *page = grid->page;
    grid_add(grid, page_text(page, "%d", id));
    grid_add(grid, seconds_cell(page, scope->wall_seconds));
    grid_add(grid, seconds_cell(page, subject_reading(&scope->subject, "cpu_seconds")));
    grid_add(grid, off_cpu);
    grid_add(grid, cell_count(page, &scope->subject, "instructions"));
    grid_add(grid, cell_flops(page, &scope->subject));
    grid_add(grid, cell_flop_metric(page, &scope->subject, "mflops"));
    grid_add(grid, name);
}

static size_t add_process(struct grid *grid, const struct scope *scope, size_t rows)
{
    struct page *page = grid->page;
    const struct profile *profile = scope->subject.analysis->profile;
    const struct profile_process *process = &profile->processes.items[scope->id];
    const char *name =
        page_text(page, "%s%s%s%s", basename(process->program),
                  process->has_rank ? page_text(page, ", rank %d", process->rank) : "",
                  scope->native ? ", native" : "", process->complete ? "" : ", incomplete");
    bool alone = scope->child_count == 1;
    const char *off_cpu =
        alone ? seconds_cell(page, scope_off_cpu_seconds(scope->first_child)) : "";
    add_scope(grid, scope, process->pid, off_cpu, name);
    if (alone)
        return 0;
    scope_list threads = scope_busiest_children(scope, rows);
    array_for_each (item, &threads) {
        const struct scope *child = *item;
        const struct profile_thread *thread = &profile->threads.items[child->id];
        add_scope(grid, child, thread->tid, seconds_cell(page, scope_off_cpu_seconds(child)),
                  page_text(page, "  thread %s", thread->name ? thread->name : ""));
    }
    array_deinit(&threads);
    return scope->child_count - MIN_OF(scope->child_count, rows);
}

void section_processes(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "id"},
        {.heading = "wall"},
        {.heading = "CPU"},
        {.heading = "off CPU", .optional = true},
        {.heading = "instr", .optional = true},
        {.heading = "FLOPs", .optional = true},
        {.heading = "MFLOP/s", .optional = true},
        {.heading = "", .left = true, .shrinks = true},
    };
    struct reading count = subject_reading(&analysis->run.subject, "instructions");
    const char *remark =
        page_text(page, "the kernel's seconds%s", analysis->translated ? ", translated" : "");
    if (reading_is_present(count))
        remark = page_text(page, "%s; %s", remark, words_counts_remark(page, count));
    page_heading(page, "Processes and threads", remark);

    struct grid grid = GRID(page, columns);
    scope_list processes = scope_busiest_children(&analysis->run, rows);
    size_t hidden = analysis->run.child_count - processes.count;
    array_for_each (process, &processes)
        hidden += add_process(&grid, *process, MAX_OF(rows / processes.count, FEWEST_THREADS));
    array_deinit(&processes);
    grid_finish(&grid);
    page_rest(page, hidden);
    if (analysis->run.slowed_by.count)
        page_prose(page, 2, 4, "Slowed by: %s",
                   name_list_join(&analysis->run.slowed_by, ", ", &page->arena));
}

void section_settings(struct page *page, const struct analysis *analysis, size_t rows)
{
    const struct profile *profile = analysis->profile;
    page_heading(page, "Setting",
                 page_text(page, "fathom %s, --counters=%s", profile->run.fathom_version,
                           profile->run.counters));
    for (size_t id = 1; id < profile->hosts.count && id <= rows; id++) {
        const struct profile_host *host = &profile->hosts.items[id];
        page_prose(page, 2, 4, "%s: %s, %s", host->name, host->cpu ? host->cpu : "unknown CPU",
                   words_counted(page, host->cpus, "CPU", "CPUs"));
    }
    const char *section = "";
    CLEANUP(map_deinit) struct map shown = {0};
    array_for_each (setting, &profile->settings) {
        // Hosts mostly agree.
        bool is_new;
        map_insert(&shown,
                   map_key_of_text(page_text(page, "%s\n%s", setting->name, setting->value)),
                   &is_new);
        if (!is_new)
            continue;
        if (strcmp(section, setting->section) != 0)
            page_line(page, "  %s", section = setting->section);
        page_prose(page, 4, 6, "%s: %s", setting->name, setting->value);
    }
}
