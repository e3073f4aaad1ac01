// What the page shows of `report --json`.
#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "render/parallel/fields.h"
#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/roofline.h"
#include "render/tables.h"
#include "render/view/records.h"

enum {
    MOST_SPREADS_OF_SITES = 40,
    MOST_REGIONS = 1000,
    MOST_RANKS_WITH_CALLS = 64,
};

struct table;

struct table_sink {
    struct record_sink sink;
    const struct analysis *analysis;
    const struct table *table;
    json_t *rows;
    size_t count; // with those that are left out
};

struct table {
    const char *key;
    size_t most_rows; // 0: all
    // Gives what is shown of the record, as a new reference, or NULL.
    json_t *(*trim)(const struct table_sink *sink, const json_t *record);
};

static json_t *without(const json_t *record, const char *const *keys)
{
    json_t *copy = json_copy((json_t *)record);
    for (; *keys; keys++)
        json_object_del(copy, *keys);
    return copy;
}

static double number_at(const json_t *record, const char *key)
{
    return json_number_value(json_object_get(record, key));
}

// No call takes longer than its caller, so what is left is still a tree.
static json_t *trim_call(const struct table_sink *sink, const json_t *record)
{
    const double least_share = 1e-4;
    double seconds =
        number_at(record, "total_seconds") + number_at(record, "total_off_cpu_seconds");
    return seconds * 1e9 < least_share * (double)sink->analysis->run.times.cpu_ns
               ? NULL
               : json_incref((json_t *)record);
}

static json_t *trim_site(const struct table_sink *sink, const json_t *record)
{
    size_t ranks = json_array_size(json_object_get(record, "seconds_by_rank"));
    if (ranks <= MOST_RANKS_WITH_CALLS)
        return json_incref((json_t *)record);
    json_t *site =
        without(record, (const char *const[]){"calls_by_rank", "bytes_by_rank",
                                              "min_seconds_by_rank", "max_seconds_by_rank", NULL});
    if (ranks > MOST_WORKERS_IN_FULL && json_array_size(sink->rows) >= MOST_SPREADS_OF_SITES) {
        json_object_set_new(site, "seconds_by_rank", json_null());
        json_object_set_new(site, "seconds_by_thread", json_null());
    }
    return site;
}

// The activities have most operations, but not the start-up and those that hold others.
static json_t *trim_operation(const struct table_sink *sink, const json_t *record)
{
    const char *name = json_string_value(json_object_get(record, "name"));
    array_for_each (activity, &sink->analysis->parallel->activities.mixed)
        if (activity->is_operation && strcmp(activity->name, name) == 0)
            return NULL;
    return json_incref((json_t *)record);
}

// The others are taken whole.
static const struct table shortened[] = {
    {"findings", 100, NULL},           {"sites", 0, trim_site},
    {"call_tree", 0, trim_call},       {"memory", 100, NULL},
    {"uneven_lines", 1000, NULL},      {"script_lines", 1000, NULL},
    {"operations", 0, trim_operation},
};

static void take(struct record_sink *base, const json_t *record)
{
    struct table_sink *sink = (struct table_sink *)base;
    const struct table *table = sink->table;
    CLEANUP(value_cleanup)
    json_t *row = table->trim ? table->trim(sink, record) : json_incref((json_t *)record);
    if (row && (++sink->count <= table->most_rows || !table->most_rows))
        json_array_append(sink->rows, row);
}

static json_t *record_table(const struct analysis *analysis, const struct report_table *whole,
                            json_t *cuts)
{
    struct table_sink sink = {{take}, analysis, &(struct table){0}, json_array(), 0};
    for (size_t i = 0; i < COUNT_OF(shortened); i++)
        if (strcmp(shortened[i].key, whole->name) == 0)
            sink.table = &shortened[i];
    whole->records(analysis, &sink.sink);
    view_cut_rows(cuts, sink.rows, sink.count, whole->name);
    return sink.rows;
}

static json_t *record_view_regions(const struct analysis *analysis, json_t *cuts)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < MIN_OF(analysis->regions.count, (size_t)MOST_REGIONS); i++)
        json_array_append_new(rows, record_region(&analysis->regions.items[i]));
    view_cut_rows(cuts, rows, analysis->regions.count, "regions");
    return rows;
}

static json_t *record_view_roofline(const struct analysis *analysis, json_t *cuts)
{
    json_t *roofline = record_roofline(analysis), *points = json_array();
    size_t regions = 0;
    array_for_each (item, &analysis->roofline.points)
        if (item->kind != POINT_REGION || regions++ < MOST_REGIONS)
            json_array_append_new(points, record_point(analysis, item));
    view_cut_rows(cuts, points, analysis->roofline.points.count, "points of the roofline");
    value_set(roofline, "points", points);
    return roofline;
}

json_t *record_view_report(const struct analysis *analysis, json_t *cuts)
{
    json_t *report = record_run(analysis);
    value_set(report, "matrix", record_matrix(analysis));
    value_set(report, "roofline", record_view_roofline(analysis, cuts));
    value_set(report, "regions", record_view_regions(analysis, cuts));
    value_set(report, "columns", record_view_columns(analysis));
    value_set(report, "functions", record_view_functions(analysis, cuts));
    value_set(report, "lines", record_view_lines(analysis, cuts));
    value_set(report, "margins", record_view_margins(analysis));
    value_set(report, "loops", record_view_loops(analysis, cuts));
    value_set(report, "loops_reason", value_text(loops_why_none(analysis)));
    value_set(report, "data_objects", record_view_data_objects(analysis, cuts));
    value_set(report, "phase_basis", value_phase_basis(analysis));
    value_set(report, "phase_sums", value_phase_sums(analysis));
    value_set(report, "findings_reason", value_text(findings_why_impossible(analysis)));
    for (const struct report_table *table = report_tables; table->name; table++)
        if (table->outputs & IN_PAGE)
            value_set(report, table->name, record_table(analysis, table, cuts));
    if (json_array_size(json_object_get(report, "workers")) > MOST_WORKERS_IN_FULL)
        view_cut(cuts,
                 "With over %d ranks and threads, small rows have only their least, mean and most.",
                 MOST_WORKERS_IN_FULL);
    return report;
}
