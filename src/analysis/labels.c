#include "analysis/labels.h"

#include <fnmatch.h>

#include "analysis/analysis.h"
#include "profile/resources.h"

static bool is_time(const char *name)
{
    return fnmatch("@(wall|cpu|blocked|user|system|simulation|parallel|*_computation)_seconds",
                   name, FNM_EXTMATCH) == 0;
}

static bool is_count(const char *name)
{
    return !is_time(name) && !profile_resource_find(name);
}

// The kernel's clocks are the only events that count no occurrences.
static const char *unit_of_event(const char *name)
{
    return fnmatch("@(task|cpu)-clock*", name, FNM_EXTMATCH) == 0 ? "ns" : "";
}

static void add_label(label_list *list, const struct analysis *analysis, const char *name)
{
    const struct catalog *catalog = analysis->catalog;
    array_for_each (label, list)
        if (strcmp(label->name, name) == 0)
            return;
    const struct definition *definition = catalog_find(catalog, name);
    struct label *label = array_push(list);
    *label = (struct label){
        .name = name,
        .title = definition ? definition->title : name,
        .unit = definition ? definition->unit : unit_of_event(name),
        .catalog = catalog,
        .definition = definition,
        .is_metric = definition && definition->kind == DEFINITION_METRIC,
    };
    name_list inputs = {0};
    catalog_inputs(catalog, name, &inputs);
    array_for_each (input, &inputs) {
        label->is_timed |= label->is_metric && is_time(*input);
        label->is_timed |= analysis->simulation.clock_hz > 0 && strcmp(*input, "cycles") == 0;
        label->is_about_flops |=
            strcmp(*input, "flops") == 0 || strcmp(*input, "vector_instructions") == 0;
    }
    array_deinit(&inputs);
}

static void add_asked_events(struct labels *labels, struct analysis *analysis)
{
    name_list names = {0};
    if (analysis->profile->run.events)
        name_list_split(&names, analysis->profile->run.events, &analysis->arena);
    array_for_each (name, &names)
        add_label(&labels->chosen_events, analysis, *name);
    array_deinit(&names);
}

static void add_chosen(struct labels *labels, struct analysis *analysis)
{
    add_asked_events(labels, analysis);
    labels->asked_count = labels->chosen_events.count;

    const struct event_set *set = NULL;
    if (analysis->profile->run.event_set)
        error_destroy(catalog_find_set(analysis->catalog, analysis->profile->run.event_set, &set));
    if (!set)
        error_destroy(catalog_find_set(analysis->catalog, CATALOG_DEFAULT_SET, &set));
    if (!set)
        return;
    array_for_each (name, &set->events)
        add_label(&labels->chosen_events, analysis, *name);
    array_for_each (metric, &set->metrics)
        add_label(&labels->chosen_metrics, analysis, (*metric)->name);
}

static void add_code_labels(struct labels *labels, const struct analysis *analysis)
{
    array_for_each (column, catalog_columns(analysis->catalog)) {
        add_label(&labels->code_columns, analysis, column->name);
        struct label *label = &labels->code_columns.items[labels->code_columns.count - 1];
        *array_push(label->is_metric ? &labels->code_metrics : &labels->code_counts) = *label;
        label->column = column;
    }
    array_for_each (label, &labels->counts)
        if (code_has_quantity(&analysis->code, quantity_find(analysis->profile, label->name)))
            add_label(&labels->code_counts, analysis, label->name);
    if (analysis->simulation.clock_hz > 0)
        add_label(&labels->code_counts, analysis, "cycles");
}

static void add_access_labels(struct labels *labels, const struct analysis *analysis)
{
    static const char *const names[] = {"l1d_misses",      "l2_misses",  "llc_accesses",
                                        "llc_misses",      "tlb_misses", "dram_read_bytes",
                                        "dram_write_bytes"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_label(&labels->access_counts, analysis, names[i]);
}

void labels_init(struct labels *labels, struct analysis *analysis)
{
    const struct catalog *catalog = analysis->catalog;
    *labels = (struct labels){0};
    array_for_each (item, catalog_definitions(catalog)) {
        const struct definition *definition = *item;
        if (definition->kind == DEFINITION_METRIC)
            add_label(&labels->metrics, analysis, definition->name);
        else if (definition->kind == DEFINITION_QUANTITY &&
                 definition->sources & ~(1U << READING_KERNEL))
            add_label(&labels->counts, analysis, definition->name);
    }
    array_for_each (name, &analysis->profile->quantities)
        if (*name && is_count(*name))
            add_label(&labels->counts, analysis, *name);
    for (size_t i = 0; i < PROFILE_RESOURCE_TOTAL; i++)
        add_label(&labels->resources, analysis, profile_resources[i].name);

    add_chosen(labels, analysis);
    array_for_each (label, &labels->chosen_events)
        if (!label->is_metric && is_count(label->name))
            add_label(&labels->counts, analysis, label->name);
    add_code_labels(labels, analysis);
    add_access_labels(labels, analysis);
    for (size_t i = 0; i < SCRIPT_COUNTS; i++)
        add_label(&labels->script_counts, analysis, script_count_names[i]);
    add_label(&labels->script_metrics, analysis, "mflops");
}

void labels_deinit(struct labels *labels)
{
    array_deinit(&labels->counts);
    array_deinit(&labels->metrics);
    array_deinit(&labels->resources);
    array_deinit(&labels->chosen_events);
    array_deinit(&labels->chosen_metrics);
    array_deinit(&labels->access_counts);
    array_deinit(&labels->script_counts);
    array_deinit(&labels->script_metrics);
    array_deinit(&labels->code_counts);
    array_deinit(&labels->code_metrics);
    array_deinit(&labels->code_columns);
}
