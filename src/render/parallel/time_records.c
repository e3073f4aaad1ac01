// The tables that divide the workers' time, and the lines where it is uneven.
#include "analysis/parallel/operation_tree.h"
#include "base/cleanup.h"
#include "render/parallel/fields.h"
#include "render/parallel/records.h"

enum {
    LINES_IN_FULL = 50 // of a large run
};

static json_t *site_index(const struct parallel *parallel, const struct site *site)
{
    return site ? json_integer(site - parallel->sites.items) : json_null();
}

static void emit_activities(const struct analysis *analysis, const activity_list *list,
                            struct record_sink *sink)
{
    const struct parallel *parallel = analysis->parallel;
    array_for_each (activity, list) {
        json_t *sites = json_array();
        array_for_each (site, &activity->sites)
            json_array_append_new(sites, site_index(parallel, *site));
        json_t *object =
            json_pack("{s:o, s:o, s:b, s:o}", "name", value_text(activity->name), "class",
                      value_text(activity->class), "sampled", activity->is_sampled, "sites", sites);
        const struct profile_function *function =
            &analysis->profile->functions.items[activity->function];
        if (list == &parallel->activities.mixed)
            field_place(object, analysis->profile, function->file, function->line);
        field_calls(object, activity->is_operation ? &activity->sums : NULL);
        field_time(object, parallel, &activity->spread, activity->traits);
        field_lists(object, parallel, &activity->spread, list == &parallel->activities.classes);
        record_emit(sink, object);
    }
}

void records_of_classes(const struct analysis *analysis, struct record_sink *sink)
{
    emit_activities(analysis, &analysis->parallel->activities.classes, sink);
}

void records_of_operations(const struct analysis *analysis, struct record_sink *sink)
{
    emit_activities(analysis, &analysis->parallel->activities.operations, sink);
}

void records_of_activities(const struct analysis *analysis, struct record_sink *sink)
{
    emit_activities(analysis, &analysis->parallel->activities.mixed, sink);
}

void records_of_operation_tree(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(operation_tree_deinit)
    operation_tree tree = operation_tree_build(profile, analysis->parallel);
    array_for_each (node, &tree) {
        const struct site *site = node->site;
        const struct profile_function *function = &profile->functions.items[node->function];
        json_t *object = json_pack(
            "{s:I, s:o, s:I, s:o, s:o, s:o, s:o}", "id", (json_int_t)(node - tree.items), "parent",
            value_integer_if(node->depth, (long long)node->parent), "depth",
            (json_int_t)node->depth, "name", value_text(node->name), "class",
            value_text(site ? site->class : NULL), "site", site_index(analysis->parallel, site),
            "self_seconds", value_seconds(node->self_ns));
        field_place(object, profile, site ? site->file : function->file,
                    site ? site->line : function->line);
        field_calls(object, site ? &node->sums : NULL);
        field_time(object, analysis->parallel, &node->spread, 0);
        field_lists(object, analysis->parallel, &node->spread, false);
        record_emit(sink, object);
    }
}

static void set_members(json_t *object, const struct uneven_line *line, bool in_full)
{
    const struct group *group = &line->group;
    json_t *late = in_full ? json_array() : json_null();
    for (size_t i = 0; in_full && i < line->late.count; i++)
        json_array_append_new(late, json_integer((json_int_t)line->late.items[i]));
    json_object_set_new(object, "among", json_string(group->of_ranks ? "ranks" : "threads"));
    json_object_set_new(object, "rank",
                        value_integer_if(!group->of_ranks && group->team->has_ranks,
                                         group->team->workers.items[group->first_worker].rank));
    json_object_set_new(object, "late", late);
    json_object_set_new(object, "distribution",
                        in_full ? value_distribution(&line->distribution) : json_null());
}

void records_of_uneven_lines(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    const uneven_line_list *lines = &analysis->parallel->uneven_lines;
    array_for_each (line, lines) {
        const struct site *site = line->site;
        json_t *object = json_pack(
            "{s:o, s:o, s:o, s:o, s:b, s:o}", "gain_seconds", value_real(line->gain_seconds),
            "operation", value_text(site ? site->operation : NULL), "class",
            value_text(site ? site->class : "computation"), "site",
            site_index(analysis->parallel, site), "waits", uneven_line_waits(line), "function",
            value_text(profile->functions.items[line->function].name));
        field_place(object, profile, line->file, line->line);
        field_range(object, &line->distribution);
        set_members(object, line,
                    line - lines->items < LINES_IN_FULL ||
                        line->distribution.count <= MOST_WORKERS_IN_FULL);
        record_emit(sink, object);
    }
}
