#include "render/capabilities.h"

#include "base/cleanup.h"
#include "render/grid.h"
#include "render/words.h"

// Each cause is printed once, as a numbered note.
static size_t note_number(struct page *page, name_list *notes, const struct capability *capability)
{
    const char *cause = words_cause(page, capability->reason, capability->remedy);
    name_list_add(notes, cause);
    size_t number = 1;
    while (strcmp(notes->items[number - 1], cause) != 0)
        number++;
    return number;
}

static const char *status_of(struct page *page, name_list *notes,
                             const struct capability *capability)
{
    if (capability->reason)
        return page_text(page, "%s [%zu]", capability->available ? "partly" : "no",
                         note_number(page, notes, capability));
    CLEANUP(name_list_deinit) name_list sources = reading_source_names(capability->sources);
    return name_list_join(&sources, ", ", &page->arena);
}

static void print_group(struct page *page, name_list *notes, const struct capability_group *group,
                        bool details)
{
    static const struct grid_column columns[] = {
        {.heading = "Name", .left = true},
        {.heading = "Works here", .left = true},
        {.heading = "Description", .left = true, .shrinks = true},
    };
    page_heading(page, group->title, NULL);
    struct grid grid = GRID(page, columns);
    array_for_each (capability, &group->capabilities) {
        grid_add(&grid, capability->name);
        grid_add(&grid, status_of(page, notes, capability));
        grid_add(&grid, capability->description);
        if (details && (capability->formula || capability->contents)) {
            grid_add(&grid, "");
            grid_add(&grid, "");
            grid_add(&grid, page_text(page, "= %s", capability->formula ?: capability->contents));
        }
    }
    grid_finish(&grid);
}

void render_capabilities(struct page *page, const struct capability_group *groups, size_t count,
                         bool details)
{
    CLEANUP(name_list_deinit) name_list notes = {0};
    for (size_t i = 0; i < count; i++)
        if (groups[i].capabilities.count)
            print_group(page, &notes, &groups[i], details);
    if (notes.count)
        page_heading(page, "Why not", NULL);
    for (size_t i = 0; i < notes.count; i++)
        page_prose(page, 2, 6, "[%zu] %s", i + 1, notes.items[i]);
}

static void print_machine(struct page *page, const struct checkup *checkup)
{
    page_heading(page, "This machine", NULL);
    page_line(page, "  Linux %s on %s", checkup->kernel, checkup->architecture);
    array_for_each (core, &checkup->cores)
        page_prose(page, 2, 4, "CPU %s: %s; %s%s", core->identity, core->description,
                   core->pmu ? "PMU " : "no PMU", core->pmu ?: "");
    if (checkup->has_paranoid_level)
        page_line(page, "  kernel.perf_event_paranoid is %d", checkup->paranoid_level);
    page_line(page, "  fathom run uses --counters=%s", checkup->default_counters);
}

static void print_checks(struct page *page, const capability_list *checks)
{
    page_heading(page, "What it can measure", NULL);
    array_for_each (check, checks) {
        page_line(page, "  %-5s%s", check->available ? "yes" : "no", check->description);
        // Checks in a row that fail for one cause share it.
        const struct capability *next =
            check + 1 < checks->items + checks->count ? check + 1 : NULL;
        if (!check->reason || (next && next->reason && strcmp(next->reason, check->reason) == 0))
            continue;
        page_prose(page, 9, 14, "why: %s", check->reason);
        if (check->remedy)
            page_prose(page, 9, 14, "fix: %s", check->remedy);
    }
}

void render_checkup(struct page *page, const struct checkup *checkup)
{
    print_machine(page, checkup);
    print_checks(page, &checkup->checks);
    page_heading(page, "This build", NULL);
    page_line(page, "  fathom " FATHOM_VERSION "%s",
              checkup->build_lacks.count ? "" : ", with all of its parts");
    array_for_each (part, &checkup->build_lacks)
        page_prose(page, 2, 4, "lacks %s", *part);
}
