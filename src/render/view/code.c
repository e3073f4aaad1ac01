// The page's functions and lines. A large program has far more than are shown, so only those get a
// record.
#include "base/cleanup.h"
#include "render/cells.h"
#include "render/parallel/fields.h"
#include "render/records.h"
#include "render/view/records.h"

enum {
    MOST_FUNCTIONS = 1000,
    MOST_LINES = 20000,
};

// With the two cells of the text report that each sum up several figures.
static json_t *record_with_arithmetic(const struct code_row *row)
{
    CLEANUP(page_deinit) struct page page = {0};
    json_t *record = record_function(row);
    value_set(record, "vector", value_text(cell_vector(&page, &row->subject)));
    value_set(record, "precision", value_text(cell_precision(&page, &row->subject)));
    return record;
}

json_t *record_view_functions(const struct analysis *analysis, json_t *cuts)
{
    const struct code_table *functions = &analysis->code.functions;
    json_t *rows = json_array();
    uint64_t least_ns = analysis->run.times.cpu_ns / MOST_FUNCTIONS;
    // The callers of the busy functions have little time of their own, and so come last.
    for (size_t i = 0; i < functions->count; i++) {
        const struct code_row *row = &functions->items[i];
        if (i < MOST_FUNCTIONS || row->total.cpu_ns + row->total.off_cpu_ns > least_ns)
            json_array_append_new(rows, record_with_arithmetic(row));
    }
    view_cut_rows(cuts, rows, functions->count, "functions");
    return rows;
}

static json_t *record_columns(const struct analysis *analysis, enum column_place place)
{
    json_t *columns = json_array();
    array_for_each (label, &analysis->labels.code_columns)
        if (column_is_shown(label->column, place))
            json_array_append_new(columns,
                                  json_pack("{s:o, s:o, s:s}", "name", value_text(label->name),
                                            "heading", value_text(label->column->page_heading),
                                            "among", label->is_metric ? "metrics" : "counts"));
    return columns;
}

json_t *record_view_columns(const struct analysis *analysis)
{
    return json_pack("{s:o, s:o}", "functions", record_columns(analysis, COLUMN_IN_PAGE_FUNCTIONS),
                     "source", record_columns(analysis, COLUMN_IN_PAGE_SOURCE));
}

// The figures beside a line of source.
struct margin {
    label_list counts;
    label_list metrics;
};

// Any line may be preempted for a moment.
static uint64_t notable_off_cpu_ns(const struct code_row *row)
{
    uint64_t least_ns = times_all_ns(&row->subject.analysis->run.times) / 100;
    return row->total.off_cpu_ns > least_ns ? row->total.off_cpu_ns : 0;
}

static bool has_margin(const struct code_row *row, const struct margin *margin)
{
    array_for_each (label, &margin->counts)
        if (subject_value(code_row_shown(row), label->name))
            return true;
    return row->total.cpu_ns || notable_off_cpu_ns(row);
}

static json_t *record_margin(const struct code_row *row, const struct margin *margin)
{
    const struct analysis *analysis = row->subject.analysis;
    json_t *object = json_object();
    field_place(object, analysis->profile, row->file, row->line);
    value_set(object, "self_seconds", value_sampled_seconds(analysis, row->self.cpu_ns));
    if (row->total.cpu_ns > row->self.cpu_ns)
        value_set(object, "total_seconds", value_seconds(row->total.cpu_ns));
    if (notable_off_cpu_ns(row))
        value_set(object, "off_cpu_seconds", value_seconds(notable_off_cpu_ns(row)));
    value_set(object, "counts", value_readings(code_row_shown(row), &margin->counts, false));
    value_set(object, "metrics",
              value_readings(code_row_shown(row), &margin->metrics, analysis->translated));
    return object;
}

json_t *record_view_lines(const struct analysis *analysis, json_t *cuts)
{
    struct margin margin = {0};
    array_for_each (label, &analysis->labels.code_columns)
        if (column_is_shown(label->column, COLUMN_IN_PAGE_SOURCE))
            *array_push(label->is_metric ? &margin.metrics : &margin.counts) = *label;
    json_t *rows = json_array();
    size_t count = 0;
    array_for_each (row, &analysis->code.lines)
        if (row->line && has_margin(row, &margin) && ++count <= MOST_LINES)
            json_array_append_new(rows, record_margin(row, &margin));
    view_cut_rows(cuts, rows, count, "lines");
    array_deinit(&margin.counts);
    array_deinit(&margin.metrics);
    return rows;
}
