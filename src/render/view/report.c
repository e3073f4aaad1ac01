// What the page shows of `report --json`.
#include "base/cleanup.h"
#include "render/parallel/records.h"
#include "render/phases.h"
#include "render/records.h"
#include "render/roofline.h"
#include "render/view/records.h"

enum {
    MOST_WORKERS_IN_FULL = 256,
    MOST_SPREADS_OF_SITES = 40,
};

struct table;

struct table_sink {
    struct record_sink sink;
    const struct analysis *analysis;
    const struct table *table;
    json_t *rows;
    size_t left_out;
};

struct table {
    const char *key;
    record_source *records;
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

static json_t *trim_line(const struct table_sink *sink, const json_t *record)
{
    (void)sink;
    json_t *flops = json_object_get(json_object_get(record, "counts"), "flops");
    if (!number_at(record, "line") ||
        (!number_at(record, "self_seconds") && !number_at(flops, "value")))
        return NULL;
    return json_pack("{s:O, s:O, s:O, s:{s:O*}}", "file", json_object_get(record, "file"), "line",
                     json_object_get(record, "line"), "self_seconds",
                     json_object_get(record, "self_seconds"), "counts", "flops", flops);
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

// Every process has such a note, and the marks on its figures say the same.
static json_t *trim_note(const struct table_sink *sink, const json_t *record)
{
    (void)sink;
    const char *kind = json_string_value(json_object_get(record, "kind"));
    return strcmp(kind, profile_note_kind_name(PROFILE_NOTE_SLOWDOWN)) == 0
               ? NULL
               : json_incref((json_t *)record);
}

static json_t *trim_region(const struct table_sink *sink, const json_t *record)
{
    (void)sink;
    return without(record, (const char *const[]){"processes", NULL});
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

static const struct table tables[] = {
    {"findings", records_of_findings, 100, NULL},
    {"notes", records_of_notes, 100, trim_note},
    {"regions", records_of_regions, 1000, trim_region},
    {"sites", records_of_sites, 0, trim_site},
    {"functions", records_of_functions, 1000, NULL},
    {"lines", records_of_lines, 20000, trim_line},
    {"call_tree", records_of_calls, 0, trim_call},
    {"memory", records_of_memory, 256, NULL},
    {"phases", records_of_phases, 0, NULL},
    {"series", records_of_series, 0, NULL},
    {"workers", records_of_workers, 0, NULL},
    {"classes", records_of_classes, 0, NULL},
    {"activities", records_of_activities, 0, NULL},
    {"operation_tree", records_of_operation_tree, 0, NULL},
    {"uneven_lines", records_of_uneven_lines, 1000, NULL},
};

static void take(struct record_sink *base, const json_t *record)
{
    struct table_sink *sink = (struct table_sink *)base;
    const struct table *table = sink->table;
    CLEANUP(value_cleanup)
    json_t *row = table->trim ? table->trim(sink, record) : json_incref((json_t *)record);
    if (row && table->most_rows && json_array_size(sink->rows) == table->most_rows)
        sink->left_out++;
    else if (row)
        json_array_append(sink->rows, row);
}

json_t *record_view_report(const struct analysis *analysis, json_t *cuts)
{
    json_t *report = record_run(analysis);
    json_object_set_new(report, "matrix", record_matrix(analysis));
    json_object_set_new(report, "roofline", record_roofline(analysis));
    for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
        struct table_sink sink = {{take}, analysis, table, json_array(), 0};
        table->records(analysis, &sink.sink);
        json_object_set_new(report, table->key, sink.rows);
        if (sink.left_out)
            json_array_append_new(cuts, json_sprintf("The page has the first %zu of %zu %s.",
                                                     table->most_rows,
                                                     table->most_rows + sink.left_out, table->key));
    }
    if (json_array_size(json_object_get(report, "workers")) > MOST_WORKERS_IN_FULL)
        json_array_append_new(
            cuts,
            json_sprintf(
                "With over %d ranks and threads, small rows have only their least, mean and most.",
                MOST_WORKERS_IN_FULL));
    return report;
}
