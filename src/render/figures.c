// The run's counts and metrics.
#include <math.h>

#include "base/cleanup.h"
#include "render/grid.h"
#include "render/sections.h"
#include "render/simulation.h"
#include "render/words.h"

static const char *title_of(const struct label *label)
{
    bool is_power_event = label->definition && label->definition->kind == DEFINITION_POWER_EVENT;
    return is_power_event ? label->name : label->title;
}

static bool is_translated(const struct analysis *analysis, const struct figure *figure)
{
    return analysis->translated && figure->label->is_timed;
}

// A tiny share or rate is noise, but a metric of the user's may be tiny by nature.
static const char *number_of(struct page *page, const struct figure *figure, long double least)
{
    const char *unit = figure->label->unit;
    long double value = figure->reading.value;
    if (value > 0 && value < least && (strcmp(unit, "%") == 0 || strstr(unit, "FLOP/")))
        return page_text(page, "<%Lg", least);
    return words_number(page, value);
}

// Where room is short, zeros go first. The leading figure and those of -e stay.
static void drop_slight(figure_list *figures, const struct analysis *analysis, size_t rows)
{
    size_t kept = analysis->labels.asked_count + 1;
    for (size_t i = figures->count; i-- > kept && (figures->count + 1) / 2 > rows;) {
        if (figure_is_slight(&figures->items[i]))
            memmove(&figures->items[i], &figures->items[i + 1],
                    (--figures->count - i) * sizeof *figures->items);
    }
}

static void add_brief(struct grid *grid, const struct analysis *analysis,
                      const struct figure *figure)
{
    struct page *page = grid->page;
    const struct label *label = figure->label;
    long double value = figure->reading.value;
    bool is_count = !label->is_metric || fabsl(value) >= 1e7L;
    const char *number = is_count
                             ? words_short(page, value)
                             : number_of(page, figure, figure_is_slight(figure) ? 0.1L : 0.001L);
    grid_add(grid, title_of(label));
    grid_add(grid, words_flagged(page, figure->reading, number));
    const char *unit = strcmp(label->unit, "FLOP") == 0 ? "" : label->unit;
    grid_add(grid, page_text(page, "%s%s", unit, is_translated(analysis, figure) ? "*" : ""));
}

static struct grid brief_grid(struct page *page, const struct analysis *analysis,
                              const figure_list *figures, size_t across, size_t rows)
{
    static const struct grid_column columns[] = {
        {.left = true, .shrinks = true}, {.tight = true}, {.left = true, .tight = true},
        {.left = true, .shrinks = true}, {.tight = true}, {.left = true, .tight = true},
    };
    struct grid grid = {.page = page, .columns = columns, .column_count = 3 * across};
    size_t down = MIN_OF((figures->count + across - 1) / across, rows);
    for (size_t i = 0; i < down * across; i++) {
        size_t index = i / across + i % across * down;
        if (index < figures->count)
            add_brief(&grid, analysis, &figures->items[index]);
        else
            for (int cell = 0; cell < 3; cell++)
                grid_add(&grid, "");
    }
    return grid;
}

static const char *legend_of(struct page *page, const struct analysis *analysis,
                             const figure_list *figures)
{
    bool translated = false, estimate = false, partial = false;
    array_for_each (figure, figures) {
        translated |= is_translated(analysis, figure);
        estimate |= figure->reading.estimate;
        partial |= figure->reading.partial;
    }
    const char *legend =
        page_text(page, "%s%s%s", translated ? "; * rate while translated" : "",
                  estimate ? "; ~ estimate" : "", partial ? "; + part of the run" : "");
    return *legend ? legend + 2 : NULL;
}

static void put_group(struct page *page, const struct analysis *analysis, const char *title,
                      const figure_list *figures, size_t rows)
{
    page_heading(page, title, legend_of(page, analysis, figures));
    struct grid grid = brief_grid(page, analysis, figures, 2, rows);
    size_t width = page->width ? page->width : PAGE_STANDARD_WIDTH;
    if (grid_width(&grid) > width) {
        // More lines are better than cut titles; a summary that gets too long asks for fewer.
        array_deinit(&grid.cells);
        grid = brief_grid(page, analysis, figures, 1, 2 * MIN_OF(rows, figures->count) - 1);
    }
    grid_finish(&grid);
}

// Few figures rest on the clock, so one line holds them.
static void put_by_clock(struct page *page, const struct analysis *analysis,
                         const figure_list *figures)
{
    CLEANUP(name_list_deinit) name_list parts = {0};
    array_for_each (figure, figures) {
        long double value = figure->reading.value;
        if (reading_is_by_clock(figure->reading))
            *array_push(&parts) =
                page_text(page, "%s %s%s", figure->label->name,
                          words_flagged(page, figure->reading, words_short(page, value)),
                          is_translated(analysis, figure) ? "*" : "");
    }
    if (parts.count)
        page_prose(page, 2, 4, "Estimated from CPU time at %.2f GHz: %s",
                   analysis->simulation.clock_hz / 1e9, name_list_join(&parts, ", ", &page->arena));
}

void section_chosen_figures(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct {
        enum reading_source source;
        const char *title;
    } groups[] = {
        {READING_EXACT, "From exact counts"},         {READING_HARDWARE, "From hardware counters"},
        {READING_SAMPLED, "From sampled counts"},     {READING_KERNEL, "From the kernel"},
        {READING_SIMULATED, "From simulated counts"},
    };
    figure_list figures = figures_worth_showing(analysis);
    bool has_simulated = false;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        figure_list group = {0};
        array_for_each (figure, &figures)
            if (reading_is_present(figure->reading) && !reading_is_by_clock(figure->reading) &&
                figure->reading.source == groups[i].source)
                *array_push(&group) = *figure;
        drop_slight(&group, analysis, rows);
        if (group.count)
            put_group(page, analysis, groups[i].title, &group, rows);
        has_simulated |= group.count && groups[i].source == READING_SIMULATED;
        array_deinit(&group);
    }
    // A summary that has room for a single row has none for these.
    if (rows > 1) {
        put_by_clock(page, analysis, &figures);
        section_simulation(page, analysis, !has_simulated);
    }
    array_deinit(&figures);
}

// Takes the figures that are absent for the same reason as `first` out of the list.
static const char *take_names(struct page *page, figure_list *figures, const struct figure *first)
{
    enum {
        BRIEF_LIST = 24 // columns; the cause matters more than the names
    };
    const char *reason = first->reading.reason;
    CLEANUP(name_list_deinit) name_list names = {0};
    array_for_each (figure, figures) {
        if (figure->reading.reason && strcmp(figure->reading.reason, reason) == 0) {
            figure->reading.reason = NULL;
            *array_push(&names) = figure->label->name;
        }
    }
    size_t shown = 0;
    for (size_t columns = 0; shown < names.count && columns <= BRIEF_LIST; shown++)
        columns += strlen(names.items[shown]) + 2;
    size_t more = page->prose_lines && names.count > shown + 1 ? names.count - shown : 0;
    names.count -= more;
    const char *text = name_list_join(&names, ", ", &page->arena);
    return more ? page_text(page, "%s and %zu more", text, more) : text;
}

static void put_absences(struct page *page, figure_list *figures, size_t rows)
{
    array_for_each (figure, figures) {
        struct reading reading = figure->reading;
        if (reading_is_present(reading) || rows == 0)
            continue;
        rows--;
        page_prose(page, 2, 6, "n/a %s: %s", take_names(page, figures, figure),
                   words_cause(page, reading.reason, reading.remedy));
    }
    array_deinit(figures);
}

void section_chosen_absences(struct page *page, const struct analysis *analysis, size_t rows)
{
    figure_list figures = figures_worth_showing(analysis);
    // Whoever turned counting off needs no list of all that this leaves out.
    if (strcmp(analysis->profile->run.counters, "off") == 0)
        figures.count = MIN_OF(figures.count, analysis->labels.asked_count + 1);
    put_absences(page, &figures, rows);
}

static void put_in_full(struct page *page, const struct analysis *analysis, const char *title,
                        const label_list *labels)
{
    static const struct grid_column columns[] = {
        {.left = true, .shrinks = true}, {0}, {.left = true, .tight = true}, {.left = true}};
    figure_list figures = figures_of(analysis, labels);
    page_heading(page, title, legend_of(page, analysis, &figures));
    struct grid grid = GRID(page, columns);
    array_for_each (figure, &figures) {
        struct reading reading = figure->reading;
        if (!reading_is_present(reading))
            continue;
        bool whole = !figure->label->is_metric && reading.value == floorl(reading.value);
        const char *number =
            whole ? words_whole(page, reading.value) : number_of(page, figure, 0.001L);
        grid_add(&grid, figure->label->name);
        grid_add(&grid, words_flagged(page, reading, number));
        grid_add(&grid, page_text(page, "%s%s", figure->label->unit,
                                  is_translated(analysis, figure) ? "*" : ""));
        grid_add(&grid, reading_source_name(reading.source));
    }
    grid_finish(&grid);
    put_absences(page, &figures, SIZE_MAX);
}

void section_all_figures(struct page *page, const struct analysis *analysis)
{
    put_in_full(page, analysis, "Metrics", &analysis->labels.metrics);
    put_in_full(page, analysis, "Counts", &analysis->labels.counts);
    put_in_full(page, analysis, "Resources", &analysis->labels.resources);
}

void section_absences(struct page *page, figure_list figures)
{
    put_absences(page, &figures, SIZE_MAX);
}
