// What the page shows of `report --json`.
#include "base/cleanup.h"
#include "render/parallel/fields.h"
#include "render/parallel/records.h"
#include "render/roofline.h"
#include "render/sections.h"
#include "render/tables.h"
#include "render/view/records.h"

enum {
    MOST_SPREADS_OF_SITES = 40,
    MOST_REGIONS = 1000,
    MOST_NOTES = 100,
    UNWRAPPED_WIDTH = 1 << 20,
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
    json_t *site =
        without(record, (const char *const[]){"calls_by_rank", "bytes_by_rank",
                                              "min_seconds_by_rank", "max_seconds_by_rank", NULL});
    if (json_array_size(json_object_get(site, "seconds_by_rank")) > MOST_WORKERS_IN_FULL &&
        json_array_size(sink->rows) >= MOST_SPREADS_OF_SITES) {
        json_object_set_new(site, "seconds_by_rank", json_null());
        json_object_set_new(site, "seconds_by_thread", json_null());
    }
    return site;
}

// The others are taken whole.
static const struct table shortened[] = {
    {"findings", 100, NULL}, {"sites", 0, trim_site},      {"call_tree", 0, trim_call},
    {"memory", 256, NULL},   {"uneven_lines", 1000, NULL},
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

// They are taken from the text report, so that the page cannot lack one of its warnings.
static json_t *record_notes(const struct analysis *analysis)
{
    CLEANUP_FREE char *text = NULL;
    size_t size = 0;
    CLEANUP(page_deinit)
    struct page page = {.out = memory_checked(open_memstream(&text, &size)),
                        .width = UNWRAPPED_WIDTH};
    section_notes(&page, analysis, MOST_NOTES);
    (void)fclose(page.out);
    json_t *notes = json_array();
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append_new(notes, value_text(line + strspn(line, " ")));
    return notes;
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
    value_set(report, "notes", record_notes(analysis));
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
