#include "analysis/figures.h"

#include "analysis/analysis.h"

#define SLIGHT_PERCENT 0.1L

static void add_figures(figure_list *figures, const struct analysis *analysis,
                        const label_list *labels, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct label *label = &labels->items[i];
        bool is_new = true;
        array_for_each (figure, figures)
            is_new &= strcmp(figure->label->name, label->name) != 0;
        if (is_new)
            *array_push(figures) =
                (struct figure){label, subject_reading(&analysis->run.subject, label->name)};
    }
}

figure_list figures_of(const struct analysis *analysis, const label_list *labels)
{
    figure_list figures = {0};
    add_figures(&figures, analysis, labels, 0, labels->count);
    return figures;
}

figure_list figures_chosen(const struct analysis *analysis)
{
    const struct labels *labels = &analysis->labels;
    const label_list *events = &labels->chosen_events;
    figure_list figures = {0};
    add_figures(&figures, analysis, events, 0, labels->asked_count);
    add_figures(&figures, analysis, &labels->chosen_metrics, 0, labels->chosen_metrics.count);
    add_figures(&figures, analysis, events, labels->asked_count, events->count);
    return figures;
}

static bool is_slight_share(struct reading percent)
{
    return reading_is_present(percent) && percent.value >= 0 && percent.value < SLIGHT_PERCENT;
}

bool figure_is_slight(const struct figure *figure)
{
    if (strcmp(figure->label->unit, "%") == 0)
        return is_slight_share(figure->reading);
    return figure->reading.value == 0;
}

static bool is_named(const struct figure *figure, const char *name)
{
    return strcmp(figure->label->name, name) == 0;
}

static bool tells_nothing(const struct analysis *analysis, const struct figure *figure)
{
    const struct subject *run = &analysis->run.subject;
    if (is_named(figure, "utilization_percent")) // the headline has it
        return true;
    const char *set = analysis->profile->run.event_set;
    if (set && strcmp(set, CATALOG_DEFAULT_SET) != 0)
        return false;
    // The time of a short run is mostly that of translating it, and a full simulation hides it.
    if (analysis->simulation.clock_hz > 0 &&
        (is_named(figure, "cycles") || is_named(figure, "ipc")))
        return analysis->simulation.is_full ||
               subject_value(run, "cpu_seconds") < SHORTEST_DIAGNOSED_SECONDS;
    if (subject_hardly_has_flops(run))
        return figure->label->is_about_flops && !is_named(figure, "mflops") &&
               !is_named(figure, "flops");
    if (is_named(figure, "avg_vector_length"))
        return is_slight_share(subject_reading(run, "vector_op_percent"));
    return (is_named(figure, "dp_percent") || is_named(figure, "sp_percent")) &&
           figure_is_slight(figure);
}

figure_list figures_worth_showing(const struct analysis *analysis)
{
    figure_list figures = figures_chosen(analysis);
    size_t kept = analysis->labels.asked_count;
    for (size_t i = kept; i < figures.count; i++)
        if (!tells_nothing(analysis, &figures.items[i]))
            figures.items[kept++] = figures.items[i];
    figures.count = kept;
    return figures;
}
